defaults:
  - balanced
  - _self_

name: best
