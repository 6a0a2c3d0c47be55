# @package _global_
defaults:
  - table2_full
  - _self_

method:
  references: 4
protocol:
  frames: 7
