"""The `vitgaze` command. Subcommand NAME is `run(cfg)` in commands/NAME.py, configured by conf/NAME.yaml."""

import argparse
import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path

from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from vitgaze import __version__
from vitgaze.commands.config.compose import configure, hydra_for, launcher_settings, plain, usage
from vitgaze.commands.imports import import_for_good
from vitgaze.errors import InputError

COMMANDS = {
    "compare": "place models among those already measured on two public studies",
    "train": "train a ViT, and score its heads as it learns",
    "score": "score models against a study's gaze",
    "report": "draw every figure from results, in one page",
    "look": "see attention maps and gaze on an image, a video or a study's clips",
    "init": "draft a study.yaml from a folder of videos and tracker exports",
    "check": "see whether a study's gaze is read and aligned correctly",
    "export": "write a checkpoint's backbone as safetensors that timm loads",
    "dashboard": "build the W&B workspace",
}


def main(argv: list[str] | None = None) -> int:
    """Run a command and return its exit code."""
    try:
        code = _parse_and_run(argv)
        sys.stdout.flush()
    except BrokenPipeError:  # the reader has left, as `head` does
        # Python flushes once more as it exits, which would fail again.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    return code


def _parse_and_run(argv: list[str] | None) -> int:
    parser = argparse.ArgumentParser(
        prog="vitgaze",
        usage="vitgaze COMMAND [key=value ...]",
        description="Do Vision Transformers look where people look?\n\n"
        + "\n".join(f"  {name:10} {purpose}" for name, purpose in COMMANDS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
        add_help=False,
    )
    parser.add_argument("command", nargs="?", choices=COMMANDS, help=argparse.SUPPRESS)
    parser.add_argument("overrides", nargs="*", help=argparse.SUPPRESS)
    parser.add_argument(
        "-m", "--multirun", action="store_true", help="train: sweep over comma-separated values"
    )
    parser.add_argument("--config-dir", type=Path, metavar="DIR", help="a folder of your own config files")
    parser.add_argument("--cfg", action="store_true", help="print the configuration and stop")
    parser.add_argument(
        "-h", "--help", action="store_true", help="list the commands, or a command's settings"
    )
    parser.add_argument("--version", action="version", version=__version__)
    args = parser.parse_intermixed_args(argv)
    if args.cfg and "job" in args.overrides:  # Hydra's own spelling is `--cfg job`
        args.overrides.remove("job")
    if not args.command:
        parser.print_help()
        return 0 if args.help else 2
    if args.help:
        print(f"vitgaze {args.command} [key=value ...]: {COMMANDS[args.command]}\n\n{usage(args.command)}")
        return 0
    return guarded(lambda: _dispatch(args))


def guarded(job: Callable[[], int | None]) -> int:
    """Run a job with its log on the terminal. A user's mistake is one message, never a traceback."""
    log, handler = logging.getLogger("vitgaze"), logging.StreamHandler()
    level, propagate = log.level, log.propagate
    log.setLevel(logging.INFO)
    log.addHandler(handler)
    log.propagate = False  # some libraries give the root logger a handler of their own
    try:
        return job() or 0
    except (InputError, OSError, OmegaConfBaseException) as error:
        print(f"Error: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        return 130
    finally:
        log.removeHandler(handler)
        log.setLevel(level)
        log.propagate = propagate


def _dispatch(args: argparse.Namespace) -> int | None:
    if args.multirun and args.command != "train":
        raise InputError("Only `train` sweeps. To score several models, list them: 'models=[a,b]'.")
    os.environ.setdefault("WANDB_ERROR_REPORTING", "false")  # or wandb reports its use to its makers
    if args.command == "train" and "torch" not in sys.modules:
        # Before PyTorch loads. Without huge pages, page faults take a quarter of a step on a CPU.
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
    with hydra_for(args.command, args.overrides, args.config_dir, args.multirun) as overrides:
        if args.command == "train" and not args.cfg:
            from vitgaze.commands import sweep

            if args.multirun or sweep.is_sweep(overrides):
                return sweep.run(overrides)
        cfg = configure(args.command, overrides)
        launcher = launcher_settings("compare", overrides) if args.command == "compare" else None
    if args.cfg:
        print(OmegaConf.to_yaml(cfg, resolve=True), end="")
        return 0
    if launcher:
        from vitgaze.commands import compare_jobs

        return compare_jobs.run(plain(cfg), launcher)
    code: int | None = import_for_good(f"vitgaze.commands.{args.command}").run(cfg)
    return code
