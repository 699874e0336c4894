# @package _global_
# Coloured shapes, generated on first use. Synthetic: for trying commands only.
defaults:
  - override /gaze: demo

data:
  name: demo
  leave_one_out: false
epochs: 3
batch_size: 32
image_size: 96
