name: strided
widths: [24, 48, 96]
activation: ${activation}
