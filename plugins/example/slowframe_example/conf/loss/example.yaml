name: example
epsilon: 0.01
