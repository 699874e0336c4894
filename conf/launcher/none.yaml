# @package _global_
# No SLURM jobs: the command runs where it is started.
