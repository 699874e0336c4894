"""Correlations between studies, which take several results folders."""

from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from vitgaze.analysis.comparisons import correlate_subsets
from vitgaze.errors import InputError
from vitgaze.results.results import Results, read_results
from vitgaze.results.tables import KEY


def correlate_studies(results: Sequence[Results | str | Path]) -> pd.DataFrame:
    """Pearson's r of each variant's MDS distances, over all its heads, between studies and genres.

    Args:
        results: folders that `score` or `train` wrote, or their `Results`. Models are matched by name.
    """
    jobs = [one if isinstance(one, Results) else read_results(one) for one in results]
    jobs = [job for job in jobs if "scores" in job.tables]
    if not jobs:
        raise InputError("None of these results holds any scores.")
    settings: dict[str, tuple] = {}
    for job in jobs:
        study, scoring = job.manifest["study"], job.manifest["scoring"]
        if settings.setdefault(study["name"], (study, scoring)) != (study, scoring):
            raise InputError(
                f"The results for '{study['name']}' differ in their data or scoring settings, so they "
                "cannot be pooled. Leave one out, or rename its study."
            )
    found = correlate_subsets(pd.concat([job.scores for job in jobs]).drop_duplicates(KEY))
    if found.empty:
        raise InputError("No model, by name and epoch, was scored on two of these studies or genres.")
    return found
