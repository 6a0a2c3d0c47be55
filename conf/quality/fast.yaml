defaults:
  - balanced
  - _self_

name: fast
steps: 0

guided:
  pixels: 50000

unfitted:
  pixels: 60000
