import h5py
import numpy as np
import pandas as pd

from tests.studies.mirror import pin
from tests.studies.synthetic import numbered_frame
from vitgaze.studies.datasets import hevc
from vitgaze.studies.load import load_study
from vitgaze.studies.stimuli.video import open_video, write_video


def assert_headers_agree_with_decoding(study):
    for clip in study.clips:
        np.testing.assert_equal(vars(clip.stimulus), vars(open_video(clip.stimulus.path)))


def test_clips_keep_the_tables_order_and_fixations_their_times(mirror, monkeypatch, caplog):
    (mirror.folder / "videos").mkdir()
    for name in ("Tennis", "Basketball Drive"):
        write_video(mirror.folder / f"videos/{name}.avi", map(numbered_frame, range(10)), 10)
    rows = [(1, np.nan, 0, 900, 5, 5)]
    for viewer, video in np.ndindex(2, 3):
        rows += [(viewer + 1, video + 1, 0, 600, 10 + viewer, 20 + video)]  # it overlaps the next
        rows += [(viewer + 1, video + 1, 500, 300, 40, 30)]
    with h5py.File(mirror.folder / "video_database.mat", "w") as file:
        cells = [
            file.create_dataset(f"#refs#/{name}", data=[[ord(letter)] for letter in name], dtype="u2").ref
            for name in ("Tennis", "Lee", "BasketballDrive")
        ]
        file.create_dataset("video_database/video_names_list", data=[cells], dtype=h5py.ref_dtype)
        file["video_database/fixdata"] = np.transpose(rows)
    pin(monkeypatch, hevc, mirror.folder)

    with caplog.at_level("INFO", "vitgaze"):
        study = load_study("hevc", url=mirror.url)
    assert "26:369" in caplog.text
    assert [clip.name for clip in study.clips] == ["Tennis", "BasketballDrive"]
    assert study.participants == ("p01", "p02")
    np.testing.assert_equal(study.clips[1].gaze[1, [24, 25, 41]], [[11, 22], [40, 30], [np.nan] * 2])
    assert load_study("hevc").fingerprint == study.fingerprint
    assert len(mirror.requested) == 3
    assert_headers_agree_with_decoding(study)


def test_the_real_data_set(mirror, shared):
    (mirror.folder / "hevc").symlink_to(shared / "data/hevc_upstream")
    study = load_study("hevc", url=f"{mirror.url}/hevc")
    expected = pd.read_csv(shared / "reference/information/hevc_by_clip.csv")
    assert [clip.name for clip in study.clips] == expected["clip"].tolist()
    assert {len(clip.participants) for clip in study.clips} == {32}
    assert study.notes == ()
    assert study.recordings["on_frame"].min() > 0.99
    assert_headers_agree_with_decoding(study)
