defaults:
  - _self_
  - logger: wandb

name: vitgaze # of the saved view, in the project logger.project
depth: 12 # layers that get a panel of their own
