name: robust
period: ${period}
persistence: ${persistence}
alpha: ${alpha}
laplacian: ${laplacian}
window: ${window}
landmarks: ${landmarks}
multiples: [0.5, 2]  # of an estimated period, which persistence may prefer to it
