# @package _global_
# The last column of the DeepLLE paper's Table 2, which the other seven vary.
defaults:
  - override /method: deeplle
  - override /protocol: paper

task: evaluate
