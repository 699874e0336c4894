"""Correlations between studies, which take several results folders."""

from collections import Counter
from collections.abc import Sequence

import pandas as pd

from vitgaze.analysis.comparisons import correlate_subsets
from vitgaze.errors import InputError
from vitgaze.report.pool import Source, read_pools


def correlate_studies(results: Sequence[Source]) -> pd.DataFrame:
    """Pearson's r of each variant's MDS distances, over all its heads, between studies and genres.

    Args:
        results: run, sweep or scoring folders, or their `Results`. Models are matched by name.
    """
    pools = read_pools(results)
    for name, count in Counter(pool.manifest["study"]["name"] for pool in pools).items():
        if count > 1:
            raise InputError(
                f"The results for '{name}' differ in their data or scoring settings, so they "
                "cannot be pooled. Leave one out, or rename its study."
            )
    found = correlate_subsets(pd.concat([pool.scores for pool in pools]))
    if found.empty:
        raise InputError("No model, by name and epoch, was scored on two of these studies or genres.")
    return found
