name: resnet18
widths: [64, 128, 256, 512]
activation: ${activation}
