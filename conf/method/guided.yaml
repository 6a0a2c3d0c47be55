# @package _global_
defaults:
  - override /optimizer: soap

steps: ${quality.steps}
lr: 1e-2

method:
  name: guided
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  effort: ${quality.guided}
  lessons: ${quality.lessons}  # source frames to learn from
  staged: ${quality.staged}  # scenes made from pieces of them
  crops: 12  # in a step
  strength: 0.9  # the share of the network's correction that is applied
