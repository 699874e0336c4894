# @package _global_
method:
  lr: 2e-3
  warmup_epochs: null
  teacher_momentum: 0.9
  local_crops: 4
  local_size: 48
