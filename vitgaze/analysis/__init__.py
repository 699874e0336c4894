"""Arrays in, tables out. No files, no Hydra, no Lightning."""
