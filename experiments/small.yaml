# @package _global_
# A ViT that learns from a few thousand images in minutes, on a CPU:
#   python train.py experiment=small method=dino data.root=… gaze=office
defaults:
  - override /data: folder
  - override /schedule: ${method}_small

model:
  name: vit_xs
  width: 96
  heads: 6
  patch_size: 8
depth: 4
image_size: 48
epochs: 60
batch_size: 32
data:
  leave_one_out: true
# Small frames, since this network knows only small pictures.
max_pixels: 13824 # 144 × 96
every:
  score: 20
  validate: 10
  snapshot: 20
