"""People, heads and saliency models on the 2-D MDS plane."""

import math

from vitgaze.report.plotting.marks import scored_names
from vitgaze.report.plotting.plate import Plate
from vitgaze.report.pool import Pool
from vitgaze.report.section import section
from vitgaze.results.schema import ALL, Kind

CAPTION = (
    "A 2-D metric MDS of the median distances between people's scanpaths, with each network's best head and "
    "each saliency model placed in it afterwards. The origin is the median person. Scores come from a "
    "separate fit in 32 dimensions, so distances here only approximate them."
)


@section(20, "The MDS plane")
def mds_plane(pool: Pool) -> list[Plate]:
    return [_planes(pool, [ALL], "MDS plane", "2a")]


@section(31, "The MDS plane of each genre")
def genre_planes(pool: Pool) -> list[Plate]:
    return [_planes(pool, pool.require_genres(), "MDS plane by genre", "3b")]


def _planes(pool: Pool, subsets: list[str], title: str, paper: str) -> Plate:
    rows = pool.members[pool.members.subset.isin(subsets)]
    rank = rows.groupby(["subset", "kind", "name"]).mds_distance.rank(method="first")
    rows = rows[rank == 1].dropna(subset="mds_x")
    columns, side = min(len(subsets), 3), 5 if len(subsets) == 1 else 3.2
    height = max(side * math.ceil(len(subsets) / columns), 0.22 * rows.cohort.nunique()) + 0.6
    plate = Plate(f"{title}: {pool.title}", (side * columns + 2.4, height), rows, CAPTION, [paper])
    unit = rows.unit.iloc[0]
    for axes, subset in zip(plate.panels(len(subsets), columns), subsets, strict=True):
        for (kind, cohort), own in rows[rows.subset == subset].groupby(["kind", "cohort"], sort=False):
            size = (
                {"s": 20, "alpha": 0.65, "linewidths": 0} if kind == Kind.HUMAN else {"s": 40, "alpha": 0.85}
            )
            plate.points(axes, own.mds_x, own.mds_y, pool.style_of(kind, cohort), scored_names(own), **size)
        for line in (axes.axhline, axes.axvline):
            line(0, color="0.85", linewidth=0.8, zorder=0)
        axes.set(xlabel=f"MDS axis 1 ({unit})", ylabel=f"MDS axis 2 ({unit})")
        axes.set_title("" if subset == ALL else subset)
        axes.set_aspect("equal", adjustable="datalim")
    plate.key()
    return plate
