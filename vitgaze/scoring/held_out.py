"""Each model's MDS distance with its heads chosen on other data, and resamples of it.

In each fold, a model looks where the head does that was best on the other folds. That stitched scanpath is
scored on the whole study, so it has the unit of every other score.
"""

from collections.abc import Sequence
from dataclasses import asdict, dataclass

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from tqdm import tqdm

from vitgaze.analysis.comparisons import BEST_HEADS, best_positions
from vitgaze.analysis.consensus import GROUPS, own_group_distances
from vitgaze.analysis.held_out import quick_scores
from vitgaze.analysis.placement import place
from vitgaze.analysis.threads import for_each
from vitgaze.results.scanpaths import Scanpaths
from vitgaze.results.schema import CONTROL_LABELS, MODEL, Kind, as_scores
from vitgaze.scoring.block_distances import Measure, block_measure
from vitgaze.scoring.controls import shifted_in_time
from vitgaze.scoring.human_space import HumanSpace
from vitgaze.scoring.job import Job
from vitgaze.scoring.splits import Splits

MODEL_LABELS = [*MODEL, "model", "method", "depth", "seed", "variant", "readout"]


@dataclass(frozen=True, eq=False)
class ModelRows:
    """The scanpaths of one network, of GBVS, or of any other viewer or control."""

    labels: dict
    rows: NDArray[np.intp]
    counted: int  # how many of them make its score


@dataclass(frozen=True, eq=False)
class Resampled:
    value: float
    resamples: NDArray[np.float64]  # the same draws for every score of one study, in any job

    def __sub__(self, other: "Resampled") -> "Resampled":
        return Resampled(self.value - other.value, self.resamples - other.resamples)


@dataclass(frozen=True, eq=False)
class HeldOutScore:
    model: ModelRows
    chosen: NDArray[np.intp]  # (folds, counted) rows, best first
    score: Resampled
    shifted: Resampled  # the same heads, shifted in time


def group_by_model(labels: pd.DataFrame) -> list[ModelRows]:
    """Group scanpaths' labels by model. GBVS's channel sets are one model, whose best set counts."""
    labels = as_scores(labels)
    labels = labels.assign(name=labels["name"].mask(labels["kind"] == Kind.GBVS, Kind.GBVS))
    models = []
    for _, own in labels.groupby(MODEL, dropna=False, sort=False):
        counted = min(BEST_HEADS, len(own)) if own["layer"].notna().all() else 1
        first = own[[*MODEL_LABELS, *CONTROL_LABELS]].to_dict("records")[0]
        models.append(ModelRows(first, own.index.to_numpy(), counted))
    return models


def held_out_scores(
    job: Job, splits: Splits, scanpaths: Scanpaths, distances: dict[str, NDArray]
) -> tuple[list[HeldOutScore], Resampled, Resampled]:
    """Score each model, the consensus and the typical viewer. `distances` are the scanpaths'."""
    space, resamples = job.space, job.options.bootstrap
    models, people = group_by_model(scanpaths.labels), np.arange(len(space.everyone.participants))
    measure = block_measure(space, splits, scanpaths.points, distances)
    by_fold = [quick_scores(*measure(others, people))[1] for others, _ in splits.folds()]
    chosen = [
        np.array([model.rows[best_positions(scores[model.rows], model.counted)] for scores in by_fold])
        for model in models
    ]

    stitched = _stitch(space, splits, scanpaths, np.concatenate(chosen, axis=1))
    measure = _measure_with_consensus(space, splits, stitched)
    _, to_people = measure(np.arange(splits.count), people)
    values = np.linalg.norm(place(space.everyone.points, to_people), axis=1)
    drawn = job.cache.computed(
        "resamples",
        lambda: _resample(space, splits, measure, resamples, job.progress),
        *(space.study.fingerprint, space.everyone.known, space.everyone.reference, asdict(space.settings)),
        *(resamples, *stitched.values()),
    )

    *estimates, consensus = _medians(
        np.vstack([values, *(scores[1:] for scores in drawn)]), [model.counted for model in models] * 2 + [1]
    )
    real, shifted = estimates[: len(models)], estimates[len(models) :]
    scores = list(map(HeldOutScore, models, chosen, real, shifted))
    return scores, consensus, Resampled(space.everyone.typical, np.array([scores[0] for scores in drawn]))


def _measure_with_consensus(space: HumanSpace, splits: Splits, points: dict[str, NDArray]) -> Measure:
    """Make the `Measure` of these scanpaths, with the consensus as one more."""
    points = {clip: np.concatenate([own, space.consensus[clip]]) for clip, own in points.items()}
    measure = block_measure(space, splits, points, space.measure(points))
    groups = space.consensus_groups(space.everyone.participants)

    def with_consensus(blocks: NDArray[np.intp], people: NDArray[np.intp]) -> tuple[NDArray, NDArray]:
        among_people, distances = measure(blocks, people)
        return among_people, np.vstack(
            [distances[:-GROUPS], own_group_distances(distances[-GROUPS:], groups[people])]
        )

    return with_consensus


def _medians(scores: NDArray, counts: Sequence[int]) -> list[Resampled]:
    """Reduce (1 + resamples, scanpaths) scores to the median of each `count` consecutive scanpaths."""
    owner = np.repeat(np.arange(len(counts)), counts)
    medians = pd.DataFrame(scores.T).groupby(owner).median().to_numpy()
    return [Resampled(row[0], row[1:]) for row in medians]


def _stitch(space: HumanSpace, splits: Splits, scanpaths: Scanpaths, chosen: NDArray) -> dict[str, NDArray]:
    """Join (folds, n) rows into n scanpaths, followed by the same from the heads' shifted gaze."""
    rows, positions = np.unique(chosen, return_inverse=True)
    shifted, stitched = shifted_in_time(scanpaths, rows, space.clips), {}
    for clip, blocks in splits.block_of_frame.items():
        row_at_frame = positions.reshape(chosen.shape)[splits.fold_of_block[blocks]].T
        taken = row_at_frame, np.arange(len(blocks))
        stitched[clip] = np.concatenate([scanpaths.points[clip][rows][taken], shifted[clip][taken]])
    return stitched


def _resample(space: HumanSpace, splits: Splits, measure: Measure, count: int, progress: bool) -> NDArray:
    """Score the typical viewer, then the scanpaths, on `count` draws of blocks and people with repeats."""
    everyone = space.everyone
    groups = pd.Series([space.study.groups[name] for name in everyone.participants], dtype=object)
    members = [own.index.to_numpy() for _, own in groups.groupby(groups.fillna(""))]

    def draw(seed: int) -> NDArray:
        rng = np.random.default_rng(seed)
        # Within each group, since the groups' sizes are set by the study's design.
        people = np.concatenate([rng.choice(own, len(own)) for own in members])
        of_people, of_scanpaths = quick_scores(
            *measure(rng.integers(splits.count, size=splits.count), people)
        )
        bar.update()
        return np.append(pd.Series(of_people[everyone.reference[people]]).median(), of_scanpaths)

    with tqdm(total=count, desc="Resampling", leave=False, disable=not progress) as bar:
        return np.array(for_each(draw, range(count)))
