# @package _global_
# The released DINO and DeiT weights, and the saliency model:
#   vitgaze score experiment=official gaze=office
models: [dino_s16, deit_s16, gbvs]
