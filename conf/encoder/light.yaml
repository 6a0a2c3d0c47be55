name: light
widths: [16, 16]
activation: ${activation}
