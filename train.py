"""The same as `vitgaze train`. See `python train.py --help`."""

import sys

from vitgaze.commands.cli import main

if __name__ == "__main__":
    sys.exit(main(["train", *sys.argv[1:]]))
