# The defaults of DINO's training script (Caron et al. 2021), which are not those of its released weights.
name: dino
_target_: vitgaze.training.dino.Dino
lr: 5e-4 # the peak, per 256 images of batch_size
final_lr: 1e-6
warmup_epochs: 10 # null is a tenth of the run
weight_decay: 0.04
final_weight_decay: 0.4
clip_grad: 3.0 # the largest norm of each tensor's gradient; null for no limit
drop_path: 0.1

outputs: 65536
hidden: 2048
bottleneck: 256
learn_gain: false # of the last layer; false keeps its outputs cosines
freeze_epochs: 1 # before the last layer starts to learn

teacher_momentum: 0.996 # rises to 1
centre_momentum: 0.9
student_temp: 0.1
teacher_temp: 0.04
warmup_teacher_temp: 0.04
warmup_teacher_temp_epochs: 0

global_area: [0.4, 1.0] # share of the image; the two global views have image_size
local_area: [0.05, 0.4]
local_crops: 8
local_size: 96
