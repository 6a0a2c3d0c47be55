# @package _global_
defaults:
  - override /encoder: strided
  - override /decoder: doubling
  - override /loss: charbonnier
  - override /optimizer: muon

steps: 350
lr: 3e-3

method:
  name: deeplle_motion
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  references: 3
  windows: 1  # in one fit
  lle: true
  pixels: 77000  # about the size at which motion is fitted
  smoothness: 0.05  # the weight of the motion's total variation
  steadiness: 0.02  # and of the change of acceleration from one reference to the next
