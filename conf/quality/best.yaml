defaults:
  - balanced
  - _self_

# A longer fit, a wider network and further searches gain next to nothing.
name: best
lessons: 32

guided:
  second_scale: 1.67

unfitted: ${quality.guided}
