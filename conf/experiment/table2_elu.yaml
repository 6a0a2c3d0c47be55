# @package _global_
defaults:
  - table2_full
  - _self_

activation: elu
