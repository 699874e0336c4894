checkpoint: ??? # a checkpoint file or a run folder
out: outputs/export # receives model.safetensors and config.json
