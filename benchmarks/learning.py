"""What learning changed, in scored snapshots of several seeds: `python -m benchmarks.learning FOLDER …`."""

import sys

import pandas as pd

from vitgaze.analysis.intervals import Estimate
from vitgaze.results.results import read_results
from vitgaze.results.schema import MODEL, Kind, Table, of_kind


def described(estimate: Estimate) -> str:
    return "{:.2f} ({:.2f} to {:.2f})".format(estimate.value, *estimate.interval)


def contrasts(means: pd.DataFrame) -> dict[str, pd.Series]:
    """Subtract columns of a table that has one for each method and epoch."""
    last = means.columns.get_level_values("epoch").max()
    found = {f"{one}, last − epoch 0": means[one, last] - means[one, 0] for one in ("dino", "supervised")}
    return found | {"dino − supervised, last epoch": means["dino", last] - means["supervised", last]}


def means(rows: pd.DataFrame, by: str, column: str) -> pd.DataFrame:
    """Average over seeds, into a column for each method and epoch."""
    return rows.pivot_table(column, by, ["method", "epoch"])


def summarise(folder: str) -> None:
    """Print both measures by epoch, and their paired differences."""
    tables = read_results(folder, scanpaths=False).tables
    networks = of_kind(tables[Table.LEADERBOARD], Kind.VIT)
    methods = networks[[*MODEL, "method"]]
    for maps, rows in tables[Table.INFORMATION_BY_CLIP].merge(methods, on=MODEL).groupby("maps"):
        bits = means(rows, "clip", "bits")
        print(f"\n{folder}: bits, {maps}", bits.mean().unstack().round(2), sep="\n")
        for name, difference in contrasts(bits).items():
            print(f"{name}: {described(Estimate.mean_of(difference))}")

    distances = means(networks, "study", "held_out")
    resamples = tables[Table.LEADERBOARD_RESAMPLES].merge(methods, on=MODEL)
    drawn, units = contrasts(means(resamples, "resample", "held_out")), resamples["units"].iloc[0]
    print(f"\n{folder}: MDS distance", distances.mean().unstack().round(2), sep="\n")
    for name, difference in contrasts(distances).items():
        print(f"{name}: {described(Estimate.from_resamples(difference.item(), drawn[name], units))}")


if __name__ == "__main__":
    for argument in sys.argv[1:]:
        summarise(argument)
