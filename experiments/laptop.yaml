# @package _global_
# The paper's grid with the network of experiment=small:
#   python train.py -m experiment=laptop data.root=… gaze=office
defaults:
  - small

epochs: 20
out: multirun/laptop
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: dino,supervised
      depth: 4,8,12
      seed: 1,2,3,4,5,6
