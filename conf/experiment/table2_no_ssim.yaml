# @package _global_
defaults:
  - table2_full
  - _self_

loss:
  ssim: 0.0
