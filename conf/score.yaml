defaults:
  - _self_
  - gaze: ???
  - logger: wandb
  - experiments: null

# dino_s16, deit_s16, any timm name, a checkpoint file, or a run or sweep folder. [] compares only the people.
models: [dino_s16]
frame_step: 1 # score frames 0, N, 2N, …
max_pixels: 345600 # larger frames are shrunk to about this area (720 × 480)
precision: float32 # or float16, on a GPU
device: auto # cuda where there is one, else cpu
out: null # default: outputs/score-<date>-<time>
