# @package _global_
# The 36 ImageNet runs of Yamamoto et al. (2024):
#   python train.py -m experiment=paper data.root=… gaze=n2010 gaze.path=…
defaults:
  - override /data: imagenet

out: multirun/paper
hydra:
  mode: MULTIRUN
  sweeper:
    params:
      method: dino,supervised
      depth: 4,8,12
      seed: 1,2,3,4,5,6
