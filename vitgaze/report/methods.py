"""A methods paragraph for a paper, made from the results' own settings and counts."""

from collections.abc import Iterator, Sequence
from importlib import import_module
from typing import Any

import pandas as pd

from vitgaze import __version__
from vitgaze.analysis.comparisons import BEST_HEADS
from vitgaze.analysis.divergence import ALPHA, PERMUTATIONS, STEP
from vitgaze.report.plotting.style import without_hashes
from vitgaze.report.pool import Pool
from vitgaze.results.results import Results
from vitgaze.results.schema import Control, Kind, Table, of_kind, of_models, overall
from vitgaze.studies.datasets import DATASETS

REFERENCES = {
    "Caron et al., 2021": "Caron, M., et al. (2021). Emerging properties in self-supervised vision "
    "transformers. IEEE/CVF International Conference on Computer Vision, 9630–9640.",
    "Charrad et al., 2014": "Charrad, M., Ghazzali, N., Boiteau, V., & Niknafs, A. (2014). NbClust: An R "
    "package for determining the relevant number of clusters in a data set. Journal of Statistical Software, "
    "61, 1–36.",
    "Harel et al., 2006": "Harel, J., Koch, C., & Perona, P. (2006). Graph-based visual saliency. Advances "
    "in Neural Information Processing Systems, 19.",
    "Kümmerer et al., 2015": "Kümmerer, Wallis, & Bethge (2015). PNAS, 112, 16054.",
    "Maris & Oostenveld, 2007": "Maris, E., & Oostenveld, R. (2007). Nonparametric statistical testing of "
    "EEG- and MEG-data. Journal of Neuroscience Methods, 164, 177–190.",
    "Yamamoto et al., 2024": "Yamamoto, T., Akahoshi, H., & Kitazawa, S. (2024). Emergence of human-like "
    "attention in self-supervised vision transformers: An eye-tracking study. arXiv:2410.22768.",
}
READOUTS = {
    "class": "each head's attention from the class token",
    "mean": "the mean attention that each patch receives in each head",
    "rollout": "attention rollout up to each layer",
    "features": "the strength of each layer's features",
}
CONTROLS = {
    Control.CENTRE: "a stare at the centre",
    Control.SHIFTED: "the networks' own gaze shifted in time",
    Control.UNTRAINED: "untrained networks",
    Control.CONSENSUS: "the peak of other people's gaze",
    Control.CEILING: "people left out of the fit",
}


def methods_paragraph(pool: Pool) -> str:
    """Describe the data and each analysis that was run. `references` spells out its citations."""
    parts = [_data, _models, _scores, _held_out, _information, _clusters, _viewing, _groups]
    return " ".join(sentence for part in parts for sentence in part(pool))


def references(pool: Pool) -> list[str]:
    """List what the paragraph cites, then the data set's credit with its terms."""
    paragraph, credit = methods_paragraph(pool), _credit(pool)
    cited = [reference for citation, reference in REFERENCES.items() if citation in paragraph]
    return [*cited, credit] if credit else cited


def _data(pool: Pool) -> Iterator[str]:
    study, people = pool.manifest["study"], of_kind(overall(pool.scores), Kind.HUMAN)
    groups = [f"{size} {group}" for group, size in people.group.value_counts().items()]
    if groups and (without := people.group.isna().sum()):
        groups.append(f"{without} in no group")
    who = f"{len(people)} {'simulated ' if study['synthetic'] else ''}participants"
    who += f" ({_joined(groups)})" if groups else ""
    yield f"We analysed the gaze of {who} on {_stimuli(pool)}, resampled to {study['sample_rate']:g} Hz."
    if credit := _credit(pool):
        yield credit.partition(" Cite it")[0]
    if share := (pool.first.config.get("gaze") or {}).get("min_valid"):
        yield f"Recordings with gaze on under {100 * share:g}% of their clip were left out."
    versions = sorted({one.manifest["versions"]["vitgaze"] for one in _sources(pool, "versions")})
    software = f"vitgaze {_joined(versions) or __version__}"
    yield f"We used {software}, which implements and extends a published analysis (Yamamoto et al., 2024)."
    if rate := pool.manifest["scoring"].get("frames_per_second"):
        yield f"Up to {rate:g} frames a second were scored."
    elif (step := pool.manifest["scoring"]["frame_step"]) > 1:
        yield f"One frame in {step} was scored."


def _stimuli(pool: Pool) -> str:
    if described := _sources(pool, "stimuli"):
        stimuli = described[0].manifest["stimuli"]
        videos, stills = stimuli["clips"] - stimuli["stills"], stimuli["stills"]
        kinds = [
            _counted(count, noun) for count, noun in [(videos, "video clip"), (stills, "image")] if count
        ]
        return f"{_joined(kinds)} ({stimuli['seconds']:.0f} s in all)"
    return f"the stimuli of the study {pool.manifest['study']['name']}"  # format 1 does not count them


def _credit(pool: Pool) -> str | None:
    for results in pool.sources.values():
        if "credit" in results.manifest:
            return results.manifest["credit"]
        # Format 1 has no credit, but its config names the data set.
        if (source := (results.config.get("gaze") or {}).get("source")) in DATASETS:
            return getattr(import_module(f"vitgaze.studies.datasets.{source}"), "CREDIT", None)
    return None


def _models(pool: Pool) -> Iterator[str]:
    heads, scoring = pool.heads, pool.manifest["scoring"]
    if len(heads):
        readouts = heads.reindex(columns=["readout"])["readout"].astype(object).fillna("class")
        short = without_hashes(heads.cohort.unique())
        for readout, own in heads.groupby(readouts.to_numpy(), sort=False):
            networks = [_network(short[cohort], rows) for cohort, rows in own.groupby("cohort", sort=False)]
            yield f"For {_joined(networks)}, the maps were {READOUTS.get(readout, readout)}."
        yield (
            f"Frames were resized for the networks (max_pixels = {scoring['max_pixels']:,}), which ran in "
            f"{scoring['precision']}, and the peak of each smoothed map was taken as a gaze point."
        )
    others = of_models(overall(pool.scores))
    others = others[others.kind != Kind.VIT]
    names = list(others["name"][others.kind != Kind.GBVS].unique())
    if (others.kind == Kind.GBVS).any():
        names.insert(0, "graph-based visual saliency (Harel et al., 2006)")
    if names:
        yield f"Gaze points were {'also ' if len(heads) else ''}taken from {_joined(names)}."


def _network(name: str, heads: pd.DataFrame) -> str:
    seeds = heads["name"].nunique()
    details = [_counted(len(heads) // seeds, "map")]
    if seeds > 1:
        details.append(f"{seeds} seeds")
    if heads.epoch.notna().any():
        details.append(f"epoch {heads.epoch.max()}")
    if heads.method.isin(["dino"]).any():
        details.append("trained with DINO; Caron et al., 2021")
    return f"{name} ({', '.join(details)})"


def _scores(pool: Pool) -> Iterator[str]:
    scores = overall(pool.scores)
    averaged = ", divided by the clip's median between participants and averaged over clips"
    yield (
        "The distance between two scanpaths was the median over time of their separation"
        f"{' in pixels' if scores.unit.iloc[0] == 'px' else averaged}."
    )
    with_models = len(of_models(scores)) > 0
    yield (
        "Participants were embedded by metric multidimensional scaling (MDS) in 32 dimensions"
        f"{', each model was then placed by its distances to them' if with_models else ''}, and the distance "
        "from the median participant (MDS distance) was the score."
    )
    if share := pool.manifest.get("filled_share", {}).get("all"):
        pairs = f"{100 * share:.3g}% of pairs of participants"
        yield f"Distances were imputed for the {pairs} with no gaze in common."
    if controls := [text for control, text in CONTROLS.items() if scores.control.isin([control]).any()]:
        yield f"The controls were {_joined(controls)}."


def _held_out(pool: Pool) -> Iterator[str]:
    best = f"A network's score was the median of its {BEST_HEADS} best maps"
    if not (results := _with_table(pool, Table.LEADERBOARD)):
        if len(pool.heads):
            yield f"{best}, chosen on the data that scored them."
        return
    split = "clips" if results.tables[Table.LEADERBOARD].split.iloc[0] == "clips" else "blocks of time"
    if len(pool.heads):
        yield f"{best}, chosen by cross-validation over {split}."
    if resamples := _option(results, "bootstrap"):
        yield f"Intervals of these scores came from {resamples} bootstrap resamples of people and {split}."


def _information(pool: Pool) -> Iterator[str]:
    if _with_table(pool, Table.INFORMATION):
        yield (
            "Information gain (Kümmerer et al., 2015) was the mean log-likelihood of gaze, in bits per "
            "sample, under a log-linear combination of a model's maps and a baseline of where people usually "
            "look, less that under the baseline alone. It was computed on a 32 × 24 grid, for the best map "
            "and for all maps together, with the baseline, the weights and the choice of map cross-validated."
        )


def _clusters(pool: Pool) -> Iterator[str]:
    if not (results := _with_table(pool, Table.CLUSTER_HEADS)):
        return
    families = results.tables[Table.CLUSTER_HEADS].groupby("family", sort=False)
    found = [f"{len(own)} {family} heads into {own.cluster.nunique()} groups" for family, own in families]
    fixed = _option(results, "clusters", {}).get("k")
    number = "set by hand" if fixed else "chosen by the vote of NbClust's indices (Charrad et al., 2014)"
    yield (
        f"Ward's method on the cosine distance between maps clustered {_joined(found)}, with the number of "
        f"groups {number}."
    )


def _viewing(pool: Pool) -> Iterator[str]:
    if not (results := _with_table(pool, Table.VIEWING)):
        return
    tracked = _option(results, "viewing") == "tracked"  # format 1 may not say, and then followed the paper
    parts = _joined(list(results.tables[Table.VIEWING].part.unique()))
    yield (
        f"Viewing proportions ({parts}) weighted each target by a Gaussian of its distance from gaze, "
        f"{'over the time with tracked gaze' if tracked else 'with lost gaze counted as not looking'}."
    )
    remarks = [*results.manifest.get("notes", []), _credit(pool) or ""]
    if labelled := [remark for remark in remarks if "model-labelled" in remark]:
        yield f"The faces were model-labelled{' by YuNet' if 'YuNet' in labelled[0] else ''}."


def _groups(pool: Pool) -> Iterator[str]:
    if _with_table(pool, Table.GROUP_TESTS):
        yield "MDS distances were compared by two-sided Mann–Whitney tests with Bonferroni's correction."
    if results := _with_table(pool, Table.GROUP_EFFECTS):
        test = "Welch's t-test"
        if covariates := _option(results, "covariates"):
            test = f"linear regression with HC3 standard errors, adjusted for {_joined(covariates)}"
            test += " among those for whom this was known"
        yield (
            f"Differences between group means were estimated by {test}, and are given with 95% intervals, "
            "Hedges' g and uncorrected p-values."
        )
        if results.tables[Table.GROUP_EFFECTS].measure.isin(["mds_distance_equal_loss"]).any():
            yield (
                "As the groups were not tracked equally well, MDS distances were also compared after each "
                "recording had been given the gaps of a random one from the other group."
            )
    if results := _with_table(pool, Table.PEOPLE_CORRELATIONS):
        columns = _joined(list(results.tables[Table.PEOPLE_CORRELATIONS]["column"].unique()))
        adjusted = " and adjusted for the covariates" if _option(results, "covariates") else ""
        yield f"Correlations with {columns} were Pearson's, taken within groups{adjusted}."
    if results := _with_table(pool, Table.DIVERGENCE):
        adjusted = ", beyond the covariates" if _option(results, "covariates") else ""
        yield (
            f"To find when groups diverged, we computed about every {STEP} s the share of the variance in "
            f"participants' smoothed gaze maps that group explained{adjusted}. Runs of moments above the "
            f"{100 * (1 - ALPHA):.0f}th percentile of {PERMUTATIONS} permutations of the participants were "
            "tested by their mass against each permutation's heaviest run over all clips (a cluster "
            "permutation test; Maris & Oostenveld, 2007)."
        )


def _sources(pool: Pool, key: str) -> list[Results]:
    """List the results whose manifest has this key."""
    return [results for results in pool.sources.values() if key in results.manifest]


def _with_table(pool: Pool, table: str) -> Results | None:
    return next((results for results in pool.sources.values() if table in results.tables), None)


def _option(results: Results, name: str, default: Any = None) -> Any:
    return results.manifest.get("analyses", {}).get(name, default)


def _counted(count: int, noun: str) -> str:
    return f"{count} {noun}" if count == 1 else f"{count} {noun}s"


def _joined(items: Sequence[str]) -> str:
    return f"{', '.join(items[:-1])}, and {items[-1]}" if len(items) > 2 else " and ".join(items)
