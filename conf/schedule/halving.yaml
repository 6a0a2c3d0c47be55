name: halving
at: [0.5, 0.75]
