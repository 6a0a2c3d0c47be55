name: paper
period: ${period}
persistence: ${persistence}
alpha: ${alpha}
laplacian: ${laplacian}
window: ${window}
landmarks: ${landmarks}
pyramid_level: ${pyramid_level}
