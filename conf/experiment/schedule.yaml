# @package _global_
# Figure 9, lower: the same, with the learning rate halved twice.
defaults:
  - table2_full
  - _self_
  - override /schedule: halving

watch_every: 100
