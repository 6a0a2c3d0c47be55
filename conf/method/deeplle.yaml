# @package _global_
# As published.
defaults:
  - override /encoder: resnet18
  - override /decoder: paper
  - override /loss: paper
  - override /optimizer: adam
  - override /schedule: constant

steps: 5000
lr: 1e-4
dropout: 0.5

method:
  name: deeplle
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  references: 3
  windows: 1  # in one fit
  lle: true
