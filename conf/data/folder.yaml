# @package _global_
# Any folder of images, with a schedule for thousands of them, not millions.
data:
  name: folder
  root: ???
  leave_one_out: false # also give k-NN accuracy over training and validation images together
epochs: 100
batch_size: 64
