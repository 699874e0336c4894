"""How often the comparisons of groups reject, on real gaze dealt at random into two groups.

python -m benchmarks.error_rates [study] [runs] [case …]
"""

import sys

import numpy as np
import pandas as pd

import vitgaze
from vitgaze.analysis.distance import distances_between, fill_unknown_pairs
from vitgaze.analysis.divergence import ALPHA, STEP, SampledGaze, divergence
from vitgaze.analysis.group_effects import group_effect
from vitgaze.analysis.mds import metric_mds
from vitgaze.analysis.threads import one_blas_thread
from vitgaze.analysis.viewing import Tracks, viewing_proportions
from vitgaze.scoring.analyses.groups.equal_loss import with_equal_loss
from vitgaze.scoring.analyses.targets.scenes import viewing_sigma

IN_FIRST = np.arange(60) < 40
CASES = ["shuffled", "tracking loss", "scatter", "shift", "age", "age, adjusted", "scatter, adjusted"]


def plant(case, gaze, times, age, rng):
    """Change the second group's gaze (people, moments, xy), or everyone's by their age."""
    second = ~IN_FIRST[:, None, None]
    if case == "tracking loss":  # each second, with a chance of one half
        lost = rng.random((len(gaze), int(times[-1]) + 1, 1)) < 0.5
        return np.where(second & lost[:, times.astype(int)], np.nan, gaze)
    if case == "shift":  # 100 px to the right, for two seconds
        return gaze + second * ((times >= 10) & (times < 12))[:, None] * [100, 0]
    if case.startswith("scatter"):
        return gaze + second * rng.normal(0, 50, gaze.shape)
    if case.startswith("age"):  # 2 px of scatter for each year over 20
        return gaze + 2 * (age - 20)[:, None, None] * rng.normal(size=gaze.shape)
    return gaze


def mds_distances(gaze):
    return np.linalg.norm(metric_mds(fill_unknown_pairs(distances_between(gaze))), axis=1)


def rejection_rates(study, case, runs):
    [clip] = study.clips
    samples = np.arange(0, clip.gaze.shape[1], round(STEP * study.sample_rate))
    times, everyone = samples / study.sample_rate, clip.gaze[:, samples]
    sigma = viewing_sigma(study, clip.stimulus)
    tracks = Tracks.from_table(study.targets, clip.frame_on_screen[samples], sigma)
    rng, rows = np.random.default_rng(0), []
    for _ in range(runs):
        age = rng.uniform(20, 45, len(IN_FIRST)) + 12 * ~IN_FIRST
        gaze = plant(case, rng.choice(everyone, len(IN_FIRST), replace=False), times, age, rng)
        covariates = age[:, None] if case.endswith("adjusted") else np.empty((len(age), 0))
        faces = viewing_proportions(gaze, tracks)["face"].to_numpy()
        moments = SampledGaze(clip.name, times, np.arange(len(gaze)), (gaze + 0.5) / clip.stimulus.size)
        rows.append(
            {
                "mds_distance": group_effect(mds_distances(gaze), IN_FIRST, covariates).p,
                "viewing_face": group_effect(faces, IN_FIRST, covariates).p,
                "divergence": divergence([moments], IN_FIRST, covariates, 199).periods["p"].min(),
            }
        )
        if case in ("tracking loss", "scatter"):
            equal = mds_distances(with_equal_loss(gaze, IN_FIRST, ~IN_FIRST, rng))
            rows[-1]["mds_distance_equal_loss"] = group_effect(equal, IN_FIRST, covariates).p
    return (pd.DataFrame(rows) <= ALPHA).mean()


def main(source="office", runs=400, *cases):
    study = vitgaze.load_study(source)
    with one_blas_thread():
        for case in cases or CASES:
            rates = rejection_rates(study, case, int(runs))
            print(
                f"{case:18}", *(f"{name} {rate:6.1%}" for name, rate in rates.items()), sep="   ", flush=True
            )


if __name__ == "__main__":
    main(*sys.argv[1:])
