# @package _global_
# ImageNet-1k, as train/<class>/… and val/<class>/…, with the official recipes.
data:
  name: imagenet
  root: ???
  leave_one_out: false
