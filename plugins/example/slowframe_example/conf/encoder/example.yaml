name: example
width: 16
activation: ${activation}
