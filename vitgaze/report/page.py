"""Writing report.html and its figure files."""

import base64
import io
import logging
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from pathlib import Path
from typing import Any

import pandas as pd
from jinja2 import Environment, PackageLoader, StrictUndefined
from PIL import Image

from vitgaze import __version__
from vitgaze.errors import InputError
from vitgaze.report.headline import Headline, headline
from vitgaze.report.methods import methods_paragraph, references
from vitgaze.report.overview import overview_text
from vitgaze.report.plotting.plate import Plate
from vitgaze.report.plotting.style import slug
from vitgaze.report.pool import Pool, Source, read_pools
from vitgaze.report.pseudonyms import with_pseudonyms
from vitgaze.report.section import NoData, Section, sections
from vitgaze.results.manifest import code_version, digest
from vitgaze.results.output import FIGURES, PAGE, check_output, has_all_files, staged
from vitgaze.results.tables import write_table

log = logging.getLogger(__name__)

PANELS = [
    *("2a", "2b", "2c", "3a", "3b", "3c", "3d", "4a", "4b", "4c", "4d"),
    *("5a", "5b", "6a", "6b", "6c", "6d", "6e", "6f", "7"),
]
MOST_ROWS = 100  # a longer table is only linked


@dataclass
class Report:
    path: Path
    panels: dict[str, str] = field(default_factory=dict)  # the paper's panels, and the first figure with each
    figures: list[str] = field(default_factory=list)  # the names of their files, less the suffix
    failed: list[str] = field(default_factory=list)  # sections that had data, and could not be drawn


def write_report(runs: Sequence[Source] | Source, out: str | Path, participant_ids: bool = False) -> Report:
    """Write `out`/report.html, and each figure as PNG, SVG, PDF and CSV, from run, sweep or scoring folders.

    Args:
        participant_ids: show people under their own ids, not under pseudonyms.
    """
    pools, out = read_pools(runs), Path(out).expanduser()
    inputs = _input_digest(pools, participant_ids)
    if not participant_ids:
        pools = [with_pseudonyms(pool) for pool in pools]
    answers = [
        headline(pool) for pool in pools
    ]  # folders that cannot be pooled are refused before any writing
    check_output(out, "report", [PAGE])
    with staged(out, "report") as new:
        report = _write(pools, answers, inputs, new)
    return replace(report, path=out / PAGE)


def has_current_report(folder: Path) -> bool:
    """Tell whether a folder's report is whole, and shows its results as `write_report` would today."""
    if not (folder / PAGE).is_file():
        return False
    page = (folder / PAGE).read_text(encoding="utf-8", errors="replace")
    try:
        inputs = _input_digest(read_pools(folder), participant_ids=False)
    except InputError:  # a report must not outlive its results
        return False
    return page.rstrip().endswith(f"<!-- {inputs} -->") and has_all_files(folder, "report")


def _input_digest(pools: list[Pool], participant_ids: bool) -> str:
    """Hash all that a report is drawn from. A manifest has the checksum of the pictures."""
    sources = []
    for pool in pools:
        for folder, results in pool.sources.items():
            tables = {
                name: pd.util.hash_pandas_object(rows).tolist() for name, rows in results.tables.items()
            }
            sources.append([folder, repr(results.manifest), tables])
    return digest([sources, participant_ids, code_version()])


def _write(pools: list[Pool], answers: list[Headline], inputs: str, folder: Path) -> Report:
    (folder / FIGURES).mkdir()
    report, chapters = Report(folder / PAGE), []
    for pool in pools:
        own = [_section(one, pool, report) for one in sections() if not one.across_studies]
        chapters.append({"title": pool.title, "sections": own, "notes": _notes(pool), "pool": pool})
        chapters[-1] |= {"methods": methods_paragraph(pool), "references": references(pool)}
    across = [_section(one, pools, report) for one in sections() if one.across_studies]
    chapters.append({"title": "Across studies and genres", "sections": across, "notes": [], "pool": None})

    pages = Environment(
        loader=PackageLoader("vitgaze.report", "."), autoescape=True, undefined=StrictUndefined
    )
    html = pages.get_template("page.html").render(
        answers=zip(pools, answers, map(overview_text, pools), strict=True),
        chapters=chapters,
        panels={panel: report.panels.get(panel) for panel in PANELS},
        folder=FIGURES,
        inputs="" if report.failed else inputs,
        made=f"vitgaze {__version__}, {datetime.now():%Y-%m-%d %H:%M}",
    )
    report.path.write_text(html, encoding="utf-8")
    return report


def _section(section: Section, data: Pool | list[Pool], report: Report) -> dict[str, Any]:
    try:
        figures, lack = [_figure(plate, report) for plate in section.draw(data)], None
    except NoData as absence:
        figures, lack = [], str(absence)
    except Exception as error:  # one figure must not cost the user all the others
        if isinstance(error, OSError) or isinstance(error.__cause__, OSError):
            raise
        users_fault = isinstance(error, InputError)
        log.error("Could not draw '%s': %s", section.title, error, exc_info=not users_fault)
        report.failed.append(section.title)
        cause = f": {error}" if users_fault else f", which is a fault in vitgaze: {error!r}"
        figures, lack = [], f"It could not be drawn{cause}"
    return {"title": section.title, "figures": figures, "lack": lack}


def _figure(plate: Plate, report: Report) -> dict[str, Any]:
    name, folder = f"{len(report.figures) + 1:02}-{slug(plate.title)}", report.path.with_name(FIGURES)
    picture, webp = Image.open(io.BytesIO(plate.save(folder / name))), io.BytesIO()
    picture.convert("RGB").save(webp, "webp", quality=90, method=0)  # a tenth of the PNG, for photographs
    (folder / f"{name}.pdf").write_bytes(plate.pdf())
    tables = []
    for title, table in plate.tables.items():
        write_table(table, folder / (file := f"{name}-{slug(title)}.csv"))
        shown = table.drop(columns="study", errors="ignore").astype(object).map(_cell)
        tables.append({"title": title, "file": file, "rows": shown if len(shown) <= MOST_ROWS else None})
    report.figures.append(name)
    report.panels = dict.fromkeys(plate.paper, name) | report.panels
    return {
        "name": name,
        "title": plate.title,
        "caption": plate.caption,
        "paper": plate.paper,
        "size": picture.size,
        "image": base64.b64encode(webp.getvalue()).decode(),
        "spots": list(plate.spots()),
        "tables": tables,
    }


def _cell(value: Any) -> str:
    if pd.isna(value):
        return ""
    return f"{value:.4g}" if isinstance(value, float) else str(value)


def _notes(pool: Pool) -> list[str]:
    notes = []
    for results in pool.sources.values():
        manifest = results.manifest
        notes += manifest.get("notes", [])
        notes += [f"Skipped {analysis}: {why}" for analysis, why in manifest.get("skipped", {}).items()]
    return list(dict.fromkeys(notes))
