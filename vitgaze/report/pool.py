"""Results folders, gathered where their study and scoring settings agree."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

import pandas as pd

from vitgaze.analysis.cohorts import cohort_members
from vitgaze.analysis.comparisons import last_epochs, scored_heads
from vitgaze.analysis.differences import paired_differences
from vitgaze.errors import InputError
from vitgaze.report.plotting import style
from vitgaze.report.plotting.style import Style
from vitgaze.report.section import NoData
from vitgaze.results.manifest import MANIFEST, digest
from vitgaze.results.results import Results, read_results
from vitgaze.results.schema import (
    ALL,
    KEY,
    MODEL,
    VIEWER,
    Control,
    Kind,
    Table,
    as_scores,
    of_kind,
    overall,
)

Source = Results | str | Path
KINDS = [Kind.HUMAN, Kind.VIT, Kind.SALIENCY, Kind.GBVS, Kind.CONTROL]  # in the order of the figures
ROW_NAMES = [*VIEWER, "subset", "maps", "metric", "clip", "block", "resample"]  # those that a table has
SAME_MODEL = 0.01  # the median relative difference of one model's scores between machines


@dataclass(eq=False)
class Pool:
    """Results whose scores can be compared."""

    title: str
    sources: dict[str, Results]  # by folder
    _by_cohort: dict[str, pd.DataFrame] = field(default_factory=dict, repr=False)

    @property
    def first(self) -> Results:
        return next(iter(self.sources.values()))

    @property
    def manifest(self) -> dict[str, Any]:
        return self.first.manifest

    @property
    def reference_group(self) -> str | None:
        return self.first.reference_group

    @cached_property
    def scores(self) -> pd.DataFrame:
        scores = self.table(Table.SCORES)
        once = scores.drop_duplicates(KEY, ignore_index=True)
        both = scores[scores.duplicated(KEY)].merge(once, on=KEY)
        differences = (both.mds_distance_x / both.mds_distance_y - 1).abs().groupby(both["name"]).median()
        if (twins := differences.index[differences > SAME_MODEL]).size:
            raise InputError(
                f"'{twins[0]}' scores differently in two folders: it names two models. Report them apart."
            )
        return once

    def table(self, name: str) -> pd.DataFrame:
        """Join a table's rows from all the folders. A run has one name, however it was named for scoring."""
        pieces = []
        for results in self.sources.values():
            if (own := results.tables.get(name)) is not None:
                pieces.append(own.assign(name=results.manifest["name"]) if name == Table.VALIDATION else own)
        rows = pd.concat(pieces, ignore_index=True) if pieces else pd.DataFrame()
        if "name" in rows:
            rows["name"] = rows["name"].replace(self._aliases)
        if "control_of" in rows:
            renamed = rows["control_of"].isin(self._aliases)
            rows["control_of"] = rows["control_of"].replace(self._aliases)
            rows.loc[renamed, "name"] = rows["control"] + " " + rows["control_of"]
        return rows

    @cached_property
    def _aliases(self) -> dict[str, str]:
        """Map each further name of a network to its first, or it would pass for two seeds."""
        runs = pd.concat([of_kind(one.scores, Kind.VIT) for one in self.sources.values()])
        # Figures show the last epoch, so the name of an earlier snapshot's file would mislabel them.
        runs = runs.sort_values("epoch", ascending=False, kind="stable")
        runs = runs.dropna(subset=["variant", "seed"]).drop_duplicates(["name", "variant", "seed"])
        firsts = runs.groupby(["variant", "seed"])["name"].transform("first")
        return {name: first for name, first in zip(runs["name"], firsts, strict=True) if name != first}

    def jobs(self, table: str, advice: str) -> list["Pool"]:
        """Make a pool of each folder that has this table: clusters and pictures belong to one job."""
        found = {folder: one for folder, one in self.sources.items() if table in one.tables}
        if not found:
            raise NoData(advice)
        if len(self.sources) == 1:
            return [self]
        return [
            Pool(f"{self.title}, {Path(folder).name}" if len(found) > 1 else self.title, {folder: one})
            for folder, one in found.items()
        ]

    @cached_property
    def heads(self) -> pd.DataFrame:
        """Select all heads over all clips, at each network's last epoch, in the order of their cohorts."""
        return _in_order(scored_heads(overall(self.scores)), None)

    @cached_property
    def members(self) -> pd.DataFrame:
        """Give each cohort's rows for every subset, in the figures' order, with the headless controls."""
        return _in_order(cohort_members(self.scores), self.reference_group)

    def by_cohort(self, name: str) -> pd.DataFrame:
        """Give a table of models with each one's `cohort`: a network at its last epoch, a model only once."""
        if name not in self._by_cohort:
            rows = self.table(name)
            if rows.empty:
                rows = as_scores(rows).assign(cohort=pd.Series(dtype="string"))
            else:
                rows = rows.drop_duplicates([column for column in ROW_NAMES if column in rows])
                rows = rows.merge(self._networks[[*MODEL, "cohort"]], on=MODEL, how="left")
                rows["cohort"] = rows["cohort"].fillna(rows["name"].mask(rows["kind"] == Kind.VIT))
            self._by_cohort[name] = rows.dropna(subset="cohort")
        return self._by_cohort[name]

    @cached_property
    def _networks(self) -> pd.DataFrame:
        """List each network once, at its last epoch. Those that `compare` adds have no scores."""
        rows = pd.concat([self.scores, self.table(Table.LEADERBOARD)], ignore_index=True)
        return last_epochs(of_kind(rows, Kind.VIT).drop_duplicates(MODEL))

    @property
    def leaderboard(self) -> pd.DataFrame:
        return self.by_cohort(Table.LEADERBOARD)

    @cached_property
    def differences(self) -> pd.DataFrame:
        """Compare every two cohorts of models, whichever folders they come from."""
        resamples = self.by_cohort(Table.LEADERBOARD_RESAMPLES).drop(columns="cohort")
        return paired_differences(self.by_cohort(Table.INFORMATION_BY_CLIP), self.leaderboard, resamples)

    @property
    def genres(self) -> list[str]:
        return [subset for subset in self.scores.subset.unique() if subset != ALL]

    def require_genres(self) -> list[str]:
        if not self.genres:
            raise NoData("Give the study's clips a `genre`.")
        return self.genres

    @property
    def distance(self) -> str:
        """Label an axis of scores."""
        return f"MDS distance ({self.scores.unit.iloc[0]})"

    @cached_property
    def _styles(self) -> dict[tuple[str, str], Style]:
        cohorts = self.members.drop_duplicates(["kind", "cohort"])
        people = of_kind(cohorts, Kind.HUMAN)
        # Those that `compare` adds go by name, not by score, so that they look the same in every study.
        networks = pd.concat([of_kind(cohorts, Kind.VIT), self._networks.sort_values("cohort")])
        networks = networks.drop_duplicates("cohort")
        styles = {(Kind.HUMAN, name): style.group_style(name, i) for i, name in enumerate(people.cohort)}
        own = cohorts[~cohorts.kind.isin([Kind.HUMAN, Kind.VIT, Kind.GBVS, Kind.CONTROL])]
        models, short = pd.concat([networks, own]), style.without_hashes(networks.cohort)
        colours = style.model_colours(list(models.method.fillna(models.cohort)))
        for i, (kind, name, colour) in enumerate(zip(models.kind, models.cohort, colours, strict=True)):
            if kind == Kind.VIT:
                styles[kind, name] = Style(style.wrapped(short[name]), colour, style.marker(kind, i))
            else:
                styles[kind, name] = Style(style.wrapped(name), colour, style.marker(Kind.SALIENCY, i))
        if (clustered := self.first.tables.get(Table.CLUSTER_HEADS)) is not None:
            for family, names in enumerate(clustered.groupby("family").cohort.unique()):
                for i, name in enumerate(names):
                    styles[Kind.CLUSTER, name] = style.cluster_style(name, i, len(names), family)
        return styles

    def style_of(self, kind: str, cohort: str) -> Style:
        if kind == Kind.CONTROL:
            return Style(style.wrapped(cohort), style.BLACK, "x" if cohort == Control.CENTRE else "+")
        return self._styles.get((kind, cohort), Style(style.wrapped(cohort)))


def _in_order(rows: pd.DataFrame, reference_group: str | None) -> pd.DataFrame:
    ranks = {
        "_kind": rows.kind.map({kind: rank for rank, kind in enumerate(KINDS)}).fillna(
            KINDS.index(Kind.SALIENCY)
        ),
        "_other": rows.cohort != (reference_group or ""),
        "_seedless": rows.seed.isna(),
    }
    order = ["_kind", "_other", "method", "depth", "_seedless", "cohort", "seed"]
    return rows.assign(**ranks).sort_values(order).drop(columns=list(ranks))


def read_pools(runs: Sequence[Source] | Source) -> list[Pool]:
    """Read run, sweep and scoring folders, or take their `Results`: one pool per study and settings."""
    found: dict[str, Results] = {}
    for number, run in enumerate([runs] if isinstance(runs, Source) else runs, start=1):
        if isinstance(run, Results):
            found[f"results {number}"] = run
        else:
            found |= {
                str(folder): read_results(folder, scanpaths=False)
                for folder in _folders(Path(run).expanduser())
            }
    gathered: dict[str, dict[str, Results]] = {}
    for folder, results in found.items():
        if Table.SCORES in results.tables:
            key = digest([results.manifest["study"], results.manifest["scoring"]])
            gathered.setdefault(key, {})[folder] = results
    if not gathered:
        raise InputError(
            "There are no scores to report. Name folders that `score` or `train` wrote with a study."
        )
    manifests = [next(iter(sources.values())).manifest for sources in gathered.values()]
    return [
        Pool(_title(manifest, manifests), sources)
        for manifest, sources in zip(manifests, gathered.values(), strict=True)
    ]


def _folders(path: Path) -> list[Path]:
    inside = [] if (path / MANIFEST).exists() else sorted(path.glob(f"*/{MANIFEST}"))
    return [file.parent.resolve() for file in inside] or [path.resolve()]


def _title(manifest: dict[str, Any], everyone: list[dict[str, Any]]) -> str:
    """Name the study, with whatever tells it from another pool of that name."""
    name, own = manifest["study"]["name"], manifest["scoring"] | manifest["study"]
    namesakes = [one["scoring"] | one["study"] for one in everyone if one["study"]["name"] == name]
    details = [f"{key}={value}" for key, value in own.items() if any(o.get(key) != value for o in namesakes)]
    if manifest["study"]["synthetic"]:
        details.append("synthetic gaze")
    return f"{name} ({', '.join(details)})" if details else str(name)
