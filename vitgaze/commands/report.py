"""`vitgaze report`, and the report that other commands write unasked."""

import logging
from pathlib import Path

from omegaconf import DictConfig

from vitgaze.errors import InputError
from vitgaze.report.page import has_current_report, write_report
from vitgaze.results.output import PAGE, locked, output_folder, retire

log = logging.getLogger(__name__)


def run(cfg: DictConfig) -> int:
    runs = [str(folder) for folder in cfg.runs]
    out = output_folder(cfg.out or (runs[0] if len(runs) == 1 else None), "report")
    report = write_report(runs, out, cfg.participant_ids)
    print(f"Report: {report.path}")
    return 1 if report.failed else 0


def report_on(folder: Path, wanted: bool) -> None:
    """Call this last: the results are written and printed by then, and nothing here may undo that."""
    try:
        with locked(folder):  # so that another job cannot replace the results while they are drawn
            if wanted and has_current_report(folder):
                print(f"Report: {folder / PAGE}")
                return
            retire(folder, "report")
            if wanted:
                print(f"Report: {write_report(folder, folder).path}")
    except Exception as error:
        log.warning(
            "The results are saved, but there is no report: %s",
            error,
            exc_info=not isinstance(error, InputError | OSError),
        )
