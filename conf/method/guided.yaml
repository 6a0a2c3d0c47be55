# @package _global_
defaults:
  - override /optimizer: soap

steps: ${quality.steps}
lr: 2e-3

method:
  name: guided
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  effort: ${quality.guided}
  lessons: ${quality.lessons}  # source frames to learn from
  staged: ${quality.staged}  # scenes rendered from pieces of them
  inputs: null  # the features that the correction sees, by name; null is all
  stride: 4  # it looks at every so many cells
  threads: 1  # of the fit; more pay only for a far larger network
  strength: 0.9  # the share of the correction that is applied, at most
