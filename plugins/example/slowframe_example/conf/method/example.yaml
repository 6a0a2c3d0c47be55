# @package _global_
defaults:
  - override /encoder: example
  - override /loss: example

steps: 200
lr: 3e-3

method:
  name: example
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
