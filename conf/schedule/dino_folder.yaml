# @package _global_
# With tens of steps in an epoch, ImageNet's teacher would hardly move.
method:
  lr: 2e-3
  warmup_epochs: null
  teacher_momentum: 0.99
  outputs: 4096
