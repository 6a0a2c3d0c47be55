name: muon
momentum: 0.95
iterations: 5  # of Newton-Schulz
betas: [0.9, 0.999]  # of Adam, which takes the biases
