# @package _global_
# The last column of the DeepLLE paper's Table 2, which the other seven vary.
# Add method=deeplle_motion for the same columns in seconds.
defaults:
  - override /method: deeplle
  - override /loss: paper
  - override /protocol: paper

task: evaluate
dropout: 0.5
