"""Studies in which everyone stares at one spot, so that each distance can be worked out by hand."""

from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import vitgaze
from vitgaze import InputError
from vitgaze.results.scanpaths import Scanpaths
from vitgaze.scoring.human_space import fit_space, to_people
from vitgaze.scoring.scores import scores_table
from vitgaze.scoring.settings import Settings
from vitgaze.studies.study import Clip, Study


def clip(name, genre=None, **x_of):
    """Four frames, one sample each; a person's x is one value or four."""
    gaze = np.zeros((len(x_of), 4, 2), np.float32)
    gaze[..., 0] = [np.broadcast_to(x, 4) for x in x_of.values()]
    gaze[np.isnan(gaze[..., 0])] = np.nan
    return Clip(
        name,
        SimpleNamespace(frame_times=np.arange(4), size=(64, 48), duration=4),
        tuple(x_of),
        gaze,
        np.arange(4),
        genre,
    )


def study(*clips, groups=None, reference=None):
    people = dict.fromkeys(person for c in clips for person in c.participants) | (groups or {})
    return Study("stares", clips, people, 1.0, "", reference)


def stare(x, y, *clips):
    labels = pd.DataFrame({"kind": ["control"], "name": ["stare"]})
    return Scanpaths(labels, {name: np.tile(np.float32([x, y]), (1, 4, 1)) for name in clips})


def score_people(space):
    return scores_table(space, stare(0, 0, *(one.name for one in space.clips))).query("kind == 'human'")


def test_one_clip_stays_in_pixels_and_the_reference_group_sets_the_unit():
    groups = {"a": "TD", "b": "ASD", "c": "TD"}
    space = fit_space(study(clip("one", a=0, b=10, c=40), groups=groups, reference="TD"))
    scores = scores_table(space, stare(40, 40, "one"))
    people, model = scores.query("kind == 'human'"), scores.query("name == 'stare'")
    assert people.mds_distance.tolist() == pytest.approx([10, 0, 30], abs=1e-6)
    assert people.relative_distance.tolist() == pytest.approx([0.5, 0, 1.5], abs=1e-6)
    assert (model.mds_distance.item(), model.unit.item()) == (pytest.approx(50), "px")
    assert "Only 3 participants" in space.notes[0]


def test_clips_are_normalised_then_averaged_and_unknown_pairs_filled():
    space = fit_space(study(clip("one", a=0, b=10, c=30), clip("two", a=0, b=200, d=300)))
    (everyone,) = space.subspaces
    # The clips' medians are 20 and 200. c and d never met; each has known distances 0, and two more.
    expected = [[0, 0.75, 1.5, 1.5], [0.75, 0, 1, 0.5], [1.5, 1, 0, 0.75], [1.5, 0.5, 0.75, 0]]
    np.testing.assert_allclose(everyone.distances, expected)
    assert (everyone.unit, everyone.filled_share) == ("clip median", pytest.approx(1 / 6))
    by_clip = {"one": np.array([[20.0, 40, 60]]), "two": np.array([[600.0, 800, 1000]])}
    np.testing.assert_allclose(
        to_people(by_clip, everyone.clips, everyone.participants, True), [[2, 3, 3, 5]]
    )
    by_clip = vitgaze.analyse(space.study, [], sample_frames=0).tables["people_by_clip"]
    assert by_clip.distance_px.tolist() == [20, 15, 25, 250, 150, 200]


def test_one_filled_pair_among_thousands_is_not_reported_as_none():
    x_of = {f"p{x}": x for x in range(68)} | {"early": [1, 1, np.nan, np.nan], "late": [np.nan, np.nan, 2, 2]}
    [note] = fit_space(study(clip("one", **x_of))).notes
    assert note.startswith("0.0414% of pairs")  # 1 of 2,415


def test_useless_clips_and_the_people_left_with_none_are_named():
    clips = clip("good", a=0, b=1, c=3), clip("lonely", d=5), clip("same", a=7, e=7)
    space = fit_space(study(*clips))
    assert ([c.name for c in space.clips], space.subspaces[0].participants) == (["good"], ["a", "b", "c"])
    assert [note.split(":")[0] for note in space.notes[:4]] == [
        *("Left out clip 'lonely'", "Left out clip 'same'", "Left out 'd'", "Left out 'e'")
    ]


def test_genres_get_spaces_of_their_own():
    drama, nature = clip("one", "drama", a=0, b=1, c=3), clip("two", "nature", a=0, b=6, c=2)
    space = fit_space(study(drama, nature, clip("three", "news", a=0, b=1)))
    people = score_people(space).pivot(index="subset", columns="name", values="mds_distance")
    assert people.index.tolist() == ["all", "drama", "nature"]
    np.testing.assert_allclose(people.loc[["drama", "nature"]], [[0.5, 0, 1], [0.5, 1, 0]], atol=1e-6)
    assert any("Genre 'news'" in note for note in space.notes)


def test_frame_step_drops_the_same_samples_for_people():
    skipped_frames_differ = clip("one", a=0, b=[10, 99, 10, 99], c=[30, 500, np.nan, 500])
    distances = fit_space(study(skipped_frames_differ), Settings(frame_step=2)).subspaces[0].distances
    np.testing.assert_allclose(distances[0], [0, 10, 30])


def test_a_reference_median_of_zero_leaves_relative_distance_empty():
    space = fit_space(study(clip("one", a=0, b=10, c=40), groups={"b": "TD"}, reference="TD"))
    assert score_people(space).relative_distance.isna().all()
    assert "median distance is 0" in space.notes[-1]


def test_two_people_are_too_few():
    with pytest.raises(InputError, match="at least three participants"):
        fit_space(study(clip("one", a=0, b=1)))
