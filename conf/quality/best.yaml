defaults:
  - balanced
  - _self_

name: best
steps: 200
lessons: 24
staged: 16

guided:
  pixels: 230000

unfitted:
  pixels: 100000
  matching: true
