# @package _global_
steps: ${quality.steps}
lr: 1e-2

method:
  name: guided
  encoder: ${encoder}
  decoder: ${decoder}
  fitting: ${fitting}
  effort: ${quality.guided}
  lessons: ${quality.lessons}  # source frames to learn from
  crops: 12  # in a step
  strength: 0.8  # the share of the network's correction that is applied
