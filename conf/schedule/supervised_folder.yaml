# @package _global_
method:
  lr: 4e-3
  warmup_epochs: null
  lr_changes_every: step
  repeats: 1
