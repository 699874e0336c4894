"""Importing a command's libraries without collecting garbage, which would take three seconds of each run."""

import gc
import sys
from importlib import import_module
from types import ModuleType


def import_for_good(name: str) -> ModuleType:
    """Import a module, and keep the garbage collector from ever searching the objects that it brings."""
    if "torch" in sys.modules or not gc.isenabled():  # we are inside someone else's program
        return import_module(name)
    gc.disable()
    try:
        return import_module(name)
    finally:
        gc.freeze()
        gc.enable()
