defaults:
  - wandb
  - _self_

mode: online
