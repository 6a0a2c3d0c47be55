name: robust
period: ${period}
persistence: ${persistence}
alpha: ${alpha}
laplacian: ${laplacian}
window: ${window}
landmarks: ${landmarks}
