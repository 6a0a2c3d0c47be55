name: soap
betas: [0.9, 0.98]
refresh_steps: 10  # between two eigendecompositions
largest_side: 1024  # a longer side of a weight matrix keeps its own axes, since turning it costs too much
