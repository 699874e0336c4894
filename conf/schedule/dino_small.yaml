# @package _global_
defaults:
  - dino_folder

method:
  lr: 6e-3
  drop_path: 0
  outputs: 1024
  hidden: 512
  bottleneck: 64
  local_size: 24
  local_crops: 2
  local_area: [0.15, 0.4]
