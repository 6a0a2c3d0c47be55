name: charbonnier
weight: 1.0
epsilon: 1e-3
