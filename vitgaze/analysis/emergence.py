"""When, in a training run, each layer begins to look where people look."""

import pandas as pd

STATISTICS = {"best": "min", "median": "median"}


def emergence(scores: pd.DataFrame, reference: pd.Series, accuracy: pd.Series) -> pd.DataFrame:
    """The first scored epoch at which each layer's best head, and its median head, passes each mark.

    Args:
        scores: one run's rows of scores.csv, for one subset.
        reference: the MDS distances of the reference group. The human range ends at their upper quartile.
        accuracy: k-NN or top-1 accuracy by epoch.
    """
    heads, controls = scores[scores["kind"] == "vit"], scores[scores["kind"] == "control"]
    name = heads["name"].iloc[0]
    centre = controls.loc[controls["name"] == "centre", "mds_distance"].item()
    shifted_heads = controls[controls["name"] == f"shifted {name}"]
    tables = []
    for statistic, reduce in STATISTICS.items():
        own, shifted = (
            rows.groupby(["epoch", "layer"])["mds_distance"].agg(reduce).unstack().astype(float)
            for rows in (heads, shifted_heads)
        )
        marks = {
            "beats_centre": own < centre,
            "beats_shifted": own.lt(shifted),
            "beats_untrained": own < own.reindex([0]).iloc[0],
        }
        marks["beats_controls"] = marks["beats_centre"] & marks["beats_shifted"] & marks["beats_untrained"]
        marks["in_human_range"] = own <= reference.quantile(0.75)
        first = pd.DataFrame({mark: met.idxmax().where(met.any()) for mark, met in marks.items()}).astype(
            "Int64"
        )
        tables.append(
            first.reset_index().assign(
                name=name,
                statistic=statistic,
                accuracy_at_controls=accuracy.reindex(first["beats_controls"].fillna(-1)).to_numpy(float),
                accuracy_at_human_range=accuracy.reindex(first["in_human_range"].fillna(-1)).to_numpy(float),
            )
        )
    table = pd.concat(tables, ignore_index=True)
    key = ["name", "layer", "statistic"]
    return table[[*key, *table.columns.drop(key)]]
