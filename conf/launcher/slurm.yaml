# @package _global_
# Each job of a sweep as a SLURM job on one node, requeued at its time limit. Needs the `slurm` extra.
defaults:
  - override /hydra/launcher: submitit_slurm

hydra:
  launcher:
    gpus_per_node: 8
    cpus_per_task: 64
    mem_gb: 240
    timeout_min: 1440
    max_num_timeout: 60
