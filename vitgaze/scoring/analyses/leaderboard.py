"""The leaderboard: held-out MDS distances beside the controls, with intervals and tests over seeds."""

from collections import Counter

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from vitgaze.analysis.comparisons import median_of_best, scored_heads
from vitgaze.analysis.held_out import compare_seeds
from vitgaze.analysis.intervals import Estimate
from vitgaze.results.schema import (
    CONTROL_LABELS,
    MODEL,
    TYPICAL_VIEWER,
    VIEWER,
    Control,
    Kind,
    Table,
    as_scores,
    control_labels,
    of_control,
    overall,
    scanpath_names,
    typed,
)
from vitgaze.scoring.held_out import MODEL_LABELS, HeldOutScore, Resampled, held_out_scores
from vitgaze.scoring.job import Analysis, Inputs, Output
from vitgaze.scoring.splits import Splits

COLUMNS = [
    *MODEL_LABELS,
    *("held_out", "low", "high", "in_sample", "unit", "relative"),
    *("minus_centre", "minus_centre_low", "minus_centre_high"),
    *("shifted", "minus_shifted", "minus_shifted_low", "minus_shifted_high", "heads", "split"),
    *CONTROL_LABELS,
]


class Leaderboard(Analysis):
    tables = (Table.LEADERBOARD, Table.LEADERBOARD_RESAMPLES, Table.SEED_TESTS)

    def run(self, inputs: Inputs) -> Output:
        job, everyone = self.job, self.job.space.everyone
        splits = Splits.of_scored_frames(job.space)
        if len(inputs.scanpaths.labels) == 1:
            return Output(skipped={Table.LEADERBOARD: "no model was scored."})
        if splits.count < 2:
            reason = "the study has a single scored frame, so nothing can be held out."
            return Output(skipped={Table.LEADERBOARD: reason})
        models, consensus, typical = held_out_scores(job, splits, inputs.scanpaths, inputs.distances)
        units = min(splits.count, len(everyone.participants))
        rows = _rows(models, consensus, typical, inputs, units)
        board = rows.assign(unit=everyone.unit, split=splits.split, relative=rows["held_out"] / typical.value)
        board = typed(
            board.reindex(columns=COLUMNS).sort_values("held_out", kind="stable", ignore_index=True)
        )

        output = Output()
        output.add(Table.LEADERBOARD, board)
        for one in models:
            labels = {name: one.model.labels[name] for name in [*MODEL, *CONTROL_LABELS]}
            drawn = {
                "resample": range(len(one.score.resamples)),
                "held_out": one.score.resamples,
                "units": units,
            }
            output.add(Table.LEADERBOARD_RESAMPLES, pd.DataFrame(labels | drawn))
        networks = scored_heads(board.assign(study=job.space.study.name, mds_distance=board["held_out"]))
        output.add(Table.SEED_TESTS, compare_seeds(networks), "they need two methods with two seeds each.")
        return output


def _rows(
    models: list[HeldOutScore], consensus: Resampled, typical: Resampled, inputs: Inputs, units: int
) -> pd.DataFrame:
    scores = overall(inputs.scores)
    scanpaths = as_scores(inputs.scanpaths.labels)[VIEWER].merge(scores, on=VIEWER, how="left")
    in_sample = scanpaths["mds_distance"].to_numpy()
    [centre] = (one for one in models if one.model.labels["control"] == Control.CENTRE)
    rows = []
    for one in models:
        row = one.model.labels | _score_columns(one.score, units)
        row["in_sample"] = median_of_best(in_sample[one.model.rows], one.model.counted)
        if one is not centre:
            row |= _difference_columns("minus_centre", one.score - centre.score, units)
            row |= _difference_columns("minus_shifted", one.score - one.shifted, units)
            row["shifted"] = one.shifted.value
        if len(one.model.rows) > 1:
            row["heads"] = _most_chosen(scanpaths, one.chosen)
        rows.append(row)
    against_centre = _difference_columns("minus_centre", consensus - centre.score, units)
    rows.append(control_labels(Control.CONSENSUS) | _score_columns(consensus, units) | against_centre)
    # The ceiling moves with the people as the typical viewer does, and is too slow to resample itself.
    ceiling = Resampled(of_control(scores, Control.CEILING)["mds_distance"].item(), typical.resamples)
    rows.append(control_labels(Control.CEILING) | _score_columns(ceiling, units))
    rows.append({"kind": Kind.HUMAN, "name": TYPICAL_VIEWER} | _score_columns(typical, units))
    return pd.DataFrame(rows)


def _score_columns(score: Resampled, units: int) -> dict:
    low, high = Estimate.from_resamples(score.value, score.resamples, units).interval
    return {"held_out": score.value, "low": np.maximum(0, low), "high": high}


def _difference_columns(name: str, difference: Resampled, units: int) -> dict:
    low, high = Estimate.from_resamples(difference.value, difference.resamples, units).interval
    return {name: difference.value, f"{name}_low": low, f"{name}_high": high}


def _most_chosen(labels: pd.DataFrame, chosen: NDArray) -> str:
    """Name the heads, or the channel set, that the most folds chose."""
    rows = [row for row, _ in Counter(chosen.T.ravel().tolist()).most_common(chosen.shape[1])]
    return " ".join(scanpath_names(labels.iloc[rows]))
