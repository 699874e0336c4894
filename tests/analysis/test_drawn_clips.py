import numpy as np
import pytest

from vitgaze.analysis import drawn_clips
from vitgaze.analysis.drawn_clips import ClipViewers, DrawnClips

PEOPLE, SCANPATHS = 7, 3


def random_clip(rng):
    """Few viewers, with unknown pairs, ties and distances of 0."""
    viewers = rng.permutation(PEOPLE)[: rng.integers(2, PEOPLE + 1)]
    between = np.triu(rng.choice([0, 1, 2, 2.5, 7, np.nan], (len(viewers),) * 2), 1)
    from_scanpaths = rng.choice([1, 3, 4.5, np.nan], (SCANPATHS, len(viewers)))
    return ClipViewers(viewers, between + between.T, from_scanpaths)


def written_out(clips, people):
    """Lay each drawn clip out on the drawn people, divide it by its median, and average."""
    squares, rows = [], []
    for clip in clips:
        square, row = np.full((PEOPLE, PEOPLE), np.nan), np.full((SCANPATHS, PEOPLE), np.nan)
        square[np.ix_(clip.viewers, clip.viewers)], row[:, clip.viewers] = clip.between, clip.from_scanpaths
        square = square[np.ix_(people, people)]
        median = np.nanmedian(square[people[:, None] != people]) or np.nan
        squares.append(square / median)
        rows.append(row[:, people] / median)
    return np.nanmean(squares, axis=0), np.nanmean(rows, axis=0)


@pytest.mark.filterwarnings("ignore:All-NaN slice", "ignore:Mean of empty slice")
@pytest.mark.parametrize("pairs_at_once", [1, 100, 10_000])
def test_a_draw_equals_the_study_written_out_with_its_repeats(monkeypatch, pairs_at_once):
    monkeypatch.setattr(drawn_clips, "PAIRS_AT_ONCE", pairs_at_once)
    rng = np.random.default_rng(pairs_at_once)
    for _ in range(100):
        clips = [random_clip(rng) for _ in range(5)]
        drawn, people = rng.integers(5, size=5), rng.integers(PEOPLE, size=PEOPLE)
        expected = written_out([clips[clip] for clip in drawn], people)
        for found, wanted in zip(DrawnClips(clips, PEOPLE).means(drawn, people), expected, strict=True):
            np.testing.assert_allclose(found, wanted, rtol=1e-12)
