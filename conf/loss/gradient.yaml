name: gradient
weight: 1.0
