"""`python -m benchmarks [name ...]`. A benchmark is a module here with a function `rows(device)`."""

import argparse
import os
import platform
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context

import torch
from joblib import cpu_count
from torch.backends.cpu import get_cpu_capability

from benchmarks.timing import print_rows
from vitgaze.models.model import choose_device

FOR_CPU = ["gaze", "distances", "analyses", "training", "compare", "sweep", "scale"]
FOR_GPU = ["agreement", "gaze", "training"]


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m benchmarks")
    known = sorted({*FOR_CPU, *FOR_GPU})
    parser.add_argument("names", nargs="*", help=f"any of {', '.join(known)}")
    parser.add_argument("--device", default="auto")
    args = parser.parse_args()
    if unknown := set(args.names) - set(known):
        parser.error(f"{', '.join(unknown)} is not one of {', '.join(known)}")
    device = choose_device(args.device)
    gpu = device.type == "cuda"
    hardware = (
        torch.cuda.get_device_name(device) if gpu else f"{platform.machine()} with {get_cpu_capability()}"
    )
    print(f"{hardware}, {cpu_count()} cores, torch {torch.__version__}\n")
    print("| Path | vitgaze | Baseline | Ratio | Target |\n|---|---|---|---|---|", flush=True)
    for name in args.names or (FOR_GPU if gpu else FOR_CPU):
        # Huge pages, as `vitgaze train` asks for them. The peers get them too.
        os.environ["THP_MEM_ALLOC_ENABLE"] = str(int(name == "training"))
        # A process each, because what ran before changes how fast memory is handed out.
        with ProcessPoolExecutor(1, get_context("spawn")) as pool:
            if not pool.submit(print_rows, name, device).result() and name == "agreement":
                sys.exit("The fast paths do not compute the same as plain float32.")


if __name__ == "__main__":
    main()
