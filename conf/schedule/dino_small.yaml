# @package _global_
defaults:
  - dino_folder

method:
  outputs: 1024
  hidden: 512
  bottleneck: 64
  local_size: 24
  local_crops: 4
  local_area: [0.1, 0.4]
