"""DINO and supervised training: modules, data, schedules and callbacks."""
