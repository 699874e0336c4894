# DeiT without distillation (Touvron et al. 2021).
name: supervised
_target_: vitgaze.training.supervised.Supervised
lr: 5e-4 # the peak, per 512 images of batch_size
final_lr: 1e-5
warmup_epochs: 5 # null is a tenth of the run
lr_changes_every: epoch # as in DeiT, where two epochs pass at 1e-6; `step` suits short runs
weight_decay: 0.05
drop_path: 0.1

crop_area: [0.08, 1.0]
rand_augment: rand-m9-mstd0.5-inc1 # in timm's notation; null for none
erasing: 0.25 # probability
mixup: 0.8 # Beta parameter; 0 for none
cutmix: 1.0 # likewise
label_smoothing: 0.1
repeats: 3 # repeated augmentation
