name: light
width: 16
activation: ${activation}
dropout: ${dropout}
