"""A whole scoring job: a study and models in, results out."""

import logging
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import pandas as pd

from vitgaze.errors import InputError
from vitgaze.results.results import Results, check_results_folder
from vitgaze.results.schema import VIEWER, Kind, Table, as_scores
from vitgaze.scoring.cache import Cache
from vitgaze.scoring.controls import untrained_twins
from vitgaze.scoring.extract import extract_scanpaths
from vitgaze.scoring.human_space import fit_space
from vitgaze.scoring.job import Inputs, Job, analysis_classes
from vitgaze.scoring.scores import describe, scores_table
from vitgaze.scoring.settings import parse_settings
from vitgaze.studies.load import load_study
from vitgaze.studies.study import Study
from vitgaze.viewers.centre import Centre
from vitgaze.viewers.gbvs.stills import without_motion
from vitgaze.viewers.registry import Entries, load_viewers
from vitgaze.viewers.viewer import Viewer

log = logging.getLogger(__name__)

MOST_NOTES = 5


def score(
    study: Study | str | Path,
    models: Entries,
    *,
    out: str | Path | None = None,
    **settings: Any,
) -> pd.DataFrame:
    """Score every head of `models` against the people of `study`, and return the scores table.

    With `out`, also write the results folder. The other settings are those of `analyse`.
    """
    if out is not None:
        check_out(Path(out).expanduser())
    results = analyse(study, models, **settings)
    if out is not None:
        results.write(out)
    return results.scores


def check_out(folder: Path) -> None:
    """Check, before the work, that a job's results can be written to this folder."""
    check_results_folder(folder, [name for analysis in analysis_classes() for name in analysis.tables])


def analyse(study: Study | str | Path, models: Entries, *, progress: bool = True, **settings: Any) -> Results:
    """Run a scoring job and return all its tables. `manifest["skipped"]` says why any is absent.

    Args:
        study: a study, or what `load_study` takes.
        models: names, checkpoint files, run or sweep folders, or viewers. With none, only people are scored.
        settings: those that `vitgaze score --help` lists, such as `frame_step` or `clusters={"k": 3}`.
    """
    job = _prepare(study, models, settings, progress)
    space, analyses = job.space, [analysis(job) for analysis in analysis_classes()]
    consumers = [consumer for analysis in analyses for consumer in analysis.consumers]
    scanpaths = extract_scanpaths(
        space.clips, [*job.viewers, *job.untrained], space.settings, consumers, job.cache, progress
    )
    distances = space.measure(scanpaths.points)
    inputs = Inputs(
        job, analyses, scanpaths, distances, scores_table(space, scanpaths, distances, consensus=True)
    )

    outputs = [inputs.output(analysis) for analysis in analyses]
    tables = {Table.SCORES: inputs.scores}
    tables |= {name: inputs.table(name) for output in outputs for name in output.tables}
    notes = [note for output in outputs for note in output.notes]
    job.cache.trim(job.options.cache_gigabytes)
    options = asdict(job.options)
    recorded = ("clusters", "popout_arrays", "bootstrap", "viewing", "covariates")
    manifest = describe(space) | {
        "notes": space.notes + notes,
        "analyses": {name: options[name] for name in recorded},
        "skipped": {name: reason for output in outputs for name, reason in output.skipped.items()},
    }
    pictures = {name: array for output in outputs for name, array in output.arrays.items()}
    return Results(tables, manifest, scanpaths, pictures=pictures)


def _prepare(study: Study | str | Path, models: Entries, values: dict[str, Any], progress: bool) -> Job:
    settings, options = parse_settings(values)
    study = study if isinstance(study, Study) else load_study(study)
    cache = Cache(options.cache, options.cache_folder)
    space = fit_space(study, settings, cache)
    log_notes(space.notes)
    viewers = [*load_viewers(models, options.device, **space.network_settings), Centre()]
    if all(len(clip.stimulus.frame_times) == 1 for clip in space.clips):
        viewers = [without_motion(viewer) for viewer in viewers]
    check_labels(viewers)
    for viewer in viewers:
        for clip in space.clips:
            viewer.check_size(clip.stimulus.size, clip.name)
    untrained = untrained_twins(viewers) if options.untrained else []
    return Job(space, viewers, untrained, options, cache, progress)


def log_notes(notes: Sequence[str]) -> None:
    """Warn of the first few notes on a study."""
    for note in notes[:MOST_NOTES]:
        log.warning("%s", note)
    if len(notes) > MOST_NOTES:
        log.warning("%d more notes on the study will be in manifest.json.", len(notes) - MOST_NOTES)


def check_labels(viewers: Sequence[Viewer]) -> None:
    """Refuse incomplete labels, and a model that is listed twice."""
    for viewer in viewers:
        labels, name = as_scores(viewer.labels), type(viewer).__name__
        if labels.empty or labels[["kind", "name"]].isna().any(axis=None):
            raise InputError(f"The `labels` of {name} need a `kind` and a `name` for each scanpath.")
        if labels["kind"].isin([Kind.HUMAN, Kind.CLUSTER]).any():
            raise InputError(f"The `kind` of {name} cannot be `human` or `cluster`. Use another word.")
    # One network counted twice would pass for two seeds in every comparison.
    labels = as_scores(pd.concat([viewer.labels for viewer in viewers], ignore_index=True))
    same_run = labels["seed"].notna() & labels.duplicated(["variant", "seed", "epoch", "layer", "head"])
    twins = labels["name"][labels.duplicated(VIEWER) | same_run]
    if len(twins):
        raise InputError(f"The model '{twins.iloc[0]}' is in `models` twice.")
