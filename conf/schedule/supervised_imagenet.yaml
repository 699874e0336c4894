# @package _global_
batch_size: 1024
