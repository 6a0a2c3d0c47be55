# @package _global_
# Tralie and Berger's method as published.
defaults:
  - override /recipe: paper
  - override /period: mcleod
  - override /vote: median

task: template
vote_limit: 0.25
fill: none
