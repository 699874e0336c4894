"""`python -m benchmarks [name ...]`. A benchmark is a module here with a function `rows(device)`."""

import argparse
import platform
from importlib import import_module
from pathlib import Path

import torch
from joblib import cpu_count

from vitgaze.models.model import choose_device

NAMES = sorted(
    file.stem for file in Path(__file__).parent.glob("[!_]*.py") if "def rows(" in file.read_text("utf-8")
)


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    parser.add_argument("names", nargs="*", default=NAMES, help=f"any of {', '.join(NAMES)}")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    device = choose_device(args.device)
    hardware = torch.cuda.get_device_name(device) if device.type == "cuda" else platform.machine()
    print(f"{hardware}, {cpu_count()} cores, torch {torch.__version__}\n")
    print("| Path | Unit | vitgaze | Baseline | Its rate | Ratio | Target |\n|---|---|---|---|---|---|---|")
    for name in args.names:
        for row in import_module(f"benchmarks.{name}").rows(device):
            ratio = row.ours / row.baseline
            target = f"{row.target:g}×{'' if ratio >= row.target else ', missed'}" if row.target else ""
            rates = f"{row.ours:.4g} | {row.baseline_name} | {row.baseline:.4g}"
            print(f"| {row.path} | {row.unit} | {rates} | {ratio:.2f}× | {target} |", flush=True)


if __name__ == "__main__":
    main()
