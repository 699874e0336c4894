"""Thin entry points; the only code that sees Hydra."""
