name: adam
betas: [0.9, 0.999]
fused: true
