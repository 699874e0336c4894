# @package _global_
# What `compare` asks for in place of ../slurm.yaml's whole node, for each model's job and the gathering one.
hydra:
  launcher:
    gpus_per_node: 1
    cpus_per_task: 4
    mem_gb: 32
    timeout_min: 120
    max_num_timeout: 5
    submitit_folder: .jobs/logs # in `out`
