# @package _global_
defaults:
  - table2_full
  - _self_

# Figure 9, upper: held-out PSNR along twice the usual steps.
steps: 10000
watch_every: 100
