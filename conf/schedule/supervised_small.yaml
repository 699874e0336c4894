# @package _global_
# Without mixing and with mild crops: a network this small underfits.
defaults:
  - supervised_folder

method:
  lr: 1.2e-2
  crop_area: [0.4, 1.0]
  mixup: 0
  cutmix: 0
