# @package _global_
# Tralie and Berger's method as published.
defaults:
  - override /period: mcleod

task: template
recipe: paper
vote: median
vote_limit: 0.25
fill: none
