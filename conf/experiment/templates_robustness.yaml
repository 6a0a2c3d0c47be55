# @package _global_
# The paper's robustness study, on synthetic:simple, harmonic or crowd. Each job gives
# phase_error_deg. Sweep scene.shake_px, scene.noise, scene.occluder_px, alpha and seed as well.
defaults:
  - templates_paper
  - _self_
  - override /vote: none

input: synthetic:simple

hydra:
  mode: MULTIRUN
  sweeper:
    params:
      window: true,false
      scene.cycles: 3,5,10,15,20,25,30,40,50
