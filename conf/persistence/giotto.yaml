name: giotto
coefficient: 41
