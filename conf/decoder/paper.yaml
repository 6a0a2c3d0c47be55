name: paper
widths: [256, 128, 64, 32]  # our choice: the paper's text does not give them
activation: ${activation}
dropout: ${dropout}
