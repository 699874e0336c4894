"""`vitgaze compare`."""

from typing import Any

from omegaconf import DictConfig

from vitgaze.commands.config.compose import plain
from vitgaze.commands.report import report_on
from vitgaze.comparison.job import compare
from vitgaze.comparison.table import SHIPPED
from vitgaze.report.console import summary
from vitgaze.report.pool import read_pools
from vitgaze.results.output import output_folder
from vitgaze.results.results import Results
from vitgaze.studies.datasets import DATASETS
from vitgaze.studies.load import load_study


def run(cfg: DictConfig) -> None:
    compare_and_report(plain(cfg))


def compare_and_report(settings: dict[str, Any]) -> None:
    out = output_folder(settings["out"], "compare")
    for one in compare_with(settings | {"out": out}).values():
        print(summary(*read_pools(one)), end="\n\n")
    print(f"Results: {out}")
    report_on(out, settings["report"])


def compare_with(settings: dict[str, Any]) -> dict[str, Results]:
    """Call `compare` with the command's settings."""
    mirrors = settings["urls"] or {}
    studies = [
        load_study(name, url=mirrors.get(name)) if name in DATASETS else name for name in settings["studies"]
    ]
    table = {"shipped": SHIPPED, "none": None}.get(settings["table"], settings["table"])
    own = ("urls", "studies", "table", "report")
    options = {name: value for name, value in settings.items() if name not in own}
    return compare(studies=studies, table=table, **options)
