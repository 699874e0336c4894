"""MDS distance of each group of people and each model, with the tests."""

from vitgaze.analysis.comparisons import compare_groups
from vitgaze.report.plotting.marks import (
    draw_reference,
    label_rows,
    note_tests,
    reference_caption,
    rows_height,
    strip,
)
from vitgaze.report.plotting.plate import Plate
from vitgaze.report.pool import Pool
from vitgaze.report.section import section
from vitgaze.results.schema import ALL


@section(21, "People and models compared")
def groups(pool: Pool) -> list[Plate]:
    return [_groups(pool, [ALL], "Distance from people", "2b")]


@section(32, "People and models compared in each genre")
def genre_groups(pool: Pool) -> list[Plate]:
    return [_groups(pool, pool.require_genres(), "Distance from people by genre", "3c")]


def _groups(pool: Pool, subsets: list[str], title: str, paper: str) -> Plate:
    rows = pool.members[pool.members.subset.isin(subsets)]
    tests = compare_groups(pool.scores[pool.scores.subset.isin(subsets)], pool.reference_group)
    caption = (
        "Distance from the median person in the 32-D MDS space; lower is more human-like. A point is a "
        "person, a saliency channel set, or one of the five best heads of a network, with seeds pooled. "
        f"Boxes give quartiles and the median. {reference_caption(pool)} p is the two-sided Mann–Whitney "
        "test against those people, Bonferroni-corrected among groups and among models. As in the paper, the "
        "heads are chosen on the data that test them and count as independent, which flatters the networks."
    )
    styles = [pool.style_of(*key) for key, _ in rows.groupby(["kind", "cohort"], sort=False)]
    size = (8.5, 0.7 + len(subsets) * (0.45 + rows_height(styles)))
    plate = Plate(f"{title}: {pool.title}", size, rows, caption, [paper], {"Tests": tests})
    for axes, subset in zip(plate.panels(len(subsets), 1, sharex=True), subsets, strict=True):
        cohorts = dict(iter(rows[rows.subset == subset].groupby(["kind", "cohort"], sort=False)))
        for place, (key, own) in enumerate(cohorts.items()):
            strip(plate, axes, place, own, pool.style_of(*key))
        draw_reference(axes, pool, "x", subset)
        label_rows(axes, [pool.style_of(*key).label for key in cohorts])
        note_tests(
            axes, [cohort for _, cohort in cohorts], tests[tests.subset == subset], pool.reference_group
        )
        axes.set_title("" if subset == ALL else subset)
    axes.set(xlim=(0, None), xlabel=pool.distance)
    return plate
