defaults:
  - balanced
  - _self_

name: best
steps: 2400
lessons: 32
staged: 64

guided:
  pixels: 140000

unfitted: ${quality.guided}
