"""Pictures beside their attention maps."""

from collections.abc import Sequence

from matplotlib.figure import Figure
from numpy.typing import NDArray


def attention_sheet(images: Sequence[NDArray], maps: NDArray, titles: Sequence[str]) -> Figure:
    """One row per RGB image: the image, then its maps. `maps` is (images, titles, rows, columns)."""
    height, width = images[0].shape[:2]
    size = (1.6 * (len(titles) + 1), 0.3 + 1.6 * height / width * len(images))
    figure = Figure(figsize=size, layout="constrained")
    grid = figure.subplots(len(images), len(titles) + 1, squeeze=False)
    for row, image, image_maps in zip(grid, images, maps, strict=True):
        for axes, picture in zip(row, [image, *image_maps], strict=True):
            axes.imshow(picture, cmap="magma", extent=(0, width, height, 0))
            axes.set_axis_off()
    for axes, title in zip(grid[0, 1:], titles, strict=True):
        axes.set_title(title, fontsize=9)
    return figure
