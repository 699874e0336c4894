"""MDS distance by layer and head."""

import numpy as np
import pandas as pd
from matplotlib.figure import Figure


def heat_map(heads: pd.DataFrame) -> Figure:
    """Draw one model's rows of scores.csv, for one subset and epoch."""
    grid = heads.pivot_table(index="head", columns="layer", values="mds_distance", dropna=False)
    values = grid.to_numpy(float)
    figure = Figure(figsize=(2.5 + 0.5 * values.shape[1], 1.4 + 0.4 * values.shape[0]), layout="constrained")
    axes = figure.subplots()
    picture = axes.imshow(values, cmap="viridis_r", aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if value > (np.nanmin(values) + np.nanmax(values)) / 2 else "black"
        axes.text(column, row, f"{value:.3g}", ha="center", va="center", fontsize=8, color=colour)
    axes.set_xticks(range(values.shape[1]), grid.columns)
    axes.set_yticks(range(values.shape[0]), grid.index)
    axes.set(xlabel="Layer", ylabel="Head")
    figure.colorbar(picture, label=f"MDS distance ({heads.unit.iloc[0]})")
    figure.suptitle("Lower is more human-like", fontsize=10)
    return figure
