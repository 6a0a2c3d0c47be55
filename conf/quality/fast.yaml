defaults:
  - balanced
  - _self_

name: fast
