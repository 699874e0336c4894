import pytest

from tests.studies.synthetic import write_study
from vitgaze.commands.cli import main

TINY = [
    *["depth=2", "model.width=24", "model.heads=2", "model.patch_size=8", "image_size=32"],
    *["epochs=2", "max_pixels=3072", "trainer.workers=0", "trainer.accelerator=cpu", "logger=none"],
    "report=false",
]
TINY_DINO = ["method.outputs=64", "method.hidden=32", "method.bottleneck=8", "method.local_size=16"]


@pytest.fixture(scope="session")
def study(tmp_path_factory):
    return write_study(tmp_path_factory.mktemp("study"), clips=("a", "b"), frames=3)


@pytest.fixture(scope="session")
def tiny(study):
    """Overrides for a run of 2 epochs of 4 steps that takes about a second."""

    def overrides(method="dino", scored=False):
        gaze = ["gaze=custom", f"gaze.path={study}"] if scored else ["gaze=none"]
        return [f"method={method}", *TINY, *(TINY_DINO if method == "dino" else []), *gaze]

    return overrides


@pytest.fixture(scope="session")
def train(tiny):
    """Train in this process, and return the only run folder in `out`."""

    def run(out, *overrides, method="dino", scored=False, code=0):
        assert main(["train", *tiny(method, scored), f"out={out}", *overrides]) == code
        (folder,) = out.glob("vit_s-*")
        return folder

    return run
