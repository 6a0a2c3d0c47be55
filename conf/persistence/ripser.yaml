name: ripser
coefficient: 41
