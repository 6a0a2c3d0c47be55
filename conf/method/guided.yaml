# @package _global_
defaults:
  - override /optimizer: soap

steps: ${quality.steps}
lr: 1.5e-2

method:
  name: guided
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  effort: ${quality.guided}
  lessons: ${quality.lessons}  # source frames to learn from
  staged: ${quality.staged}  # synthetic samples made from pieces of them
  crops: 16  # in a step
  threads: 1  # of the fit; more pay only for a far larger network
  strength: 0.9  # the share of the network's correction that is applied
