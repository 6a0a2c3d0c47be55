name: doubling
widths: [48, 36, 24]
activation: ${activation}
dropout: ${dropout}
