"""A study cut into blocks that can be held out or resampled: its clips, or stretches of its only clip."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from sklearn.model_selection import PredefinedSplit

from vitgaze.scoring.human_space import HumanSpace
from vitgaze.scoring.sampling import scored_frames
from vitgaze.studies.study import Clip

BLOCKS_OF_ONE_CLIP, FOLDS = 10, 5


class Splits:
    """Assigns each of some frames of every clip to a block, and each block to a fold.

    Args:
        frames: how many frames each clip has, by its name.
    """

    def __init__(self, frames: dict[str, int]) -> None:
        self.split = "clips" if len(frames) > 1 else "blocks"
        if self.split == "clips":
            self.count = len(frames)
            self.block_of_frame = {name: np.full(frames[name], block) for block, name in enumerate(frames)}
            # Dealt in turn, so that genres spread over the folds.
            self.fold_of_block = np.arange(self.count) % FOLDS
        else:
            [(name, length)] = frames.items()
            self.count = min(BLOCKS_OF_ONE_CLIP, length)
            self.block_of_frame = {name: np.arange(length) * self.count // length}
            # Neighbours stay together, since they are alike.
            self.fold_of_block = np.arange(self.count) * min(FOLDS, self.count) // self.count

    @classmethod
    def of_scored_frames(cls, space: HumanSpace) -> "Splits":
        return cls({clip.name: len(scored_frames(clip.stimulus, space.settings)) for clip in space.clips})

    def table(self, clips: Sequence[Clip]) -> pd.DataFrame:
        """Give each block's `clip` and `genre`, and if that is the only clip, its number as `block`."""
        rows = [(clip.name, clip.genre) for clip in clips if clip.name in self.block_of_frame]
        if self.split == "clips":
            return pd.DataFrame(rows, columns=["clip", "genre"]).assign(block=None)
        return pd.DataFrame(rows * self.count, columns=["clip", "genre"]).assign(
            block=range(1, self.count + 1)
        )

    def folds(self) -> Iterator[tuple[NDArray[np.intp], NDArray[np.intp]]]:
        """Yield, for each fold, the blocks to choose on and the blocks to score."""
        yield from PredefinedSplit(self.fold_of_block).split()
