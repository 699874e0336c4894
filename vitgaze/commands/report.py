"""`vitgaze report`, and the report that other commands write unasked."""

import logging
from datetime import datetime
from pathlib import Path

from omegaconf import DictConfig

from vitgaze.errors import InputError
from vitgaze.report.page import retire_report, write_report

log = logging.getLogger(__name__)


def run(cfg: DictConfig) -> int:
    runs = [str(folder) for folder in cfg.runs]
    out = cfg.out or (runs[0] if len(runs) == 1 else f"outputs/report-{datetime.now():%Y%m%d-%H%M%S}")
    report = write_report(runs, out)
    print(f"Report: {report.path}")
    return 1 if report.failed else 0


def report_on(folder: Path, wanted: bool) -> None:
    """Call this last: the results are written and printed by then, and nothing here may undo that."""
    try:
        retire_report(folder)
        if wanted:
            print(f"Report: {write_report(folder, folder).path}")
    except Exception as error:
        log.warning(
            "The results are saved, but there is no report: %s",
            error,
            exc_info=not isinstance(error, InputError | OSError),
        )
