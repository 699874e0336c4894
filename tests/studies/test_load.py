"""Study files and their tables, from text to Study."""

import numpy as np
import pandas as pd
import pytest

from tests.studies.synthetic import write_study
from tests.studies.three_people import PEOPLE, edit_gaze, edit_text
from vitgaze.errors import InputError
from vitgaze.studies import assembly
from vitgaze.studies.load import load_study
from vitgaze.studies.trackers import delimited


def test_names_stay_text_and_follow_the_participants_table(study):
    loaded = load_study(study)
    assert list(loaded.groups.items()) == [("NA", "TD"), ("007", "ASD"), ("7", "TD")]
    rows = pd.read_csv(study.with_name("gaze.csv"), dtype={"participant": str}).query("participant == '007'")
    np.testing.assert_allclose(loaded.clips[1].gaze[1], rows[rows["clip"] == "b"][["x", "y"]], rtol=1e-6)
    assert loaded.clips[0].frame_on_screen.tolist() == np.repeat(range(10), 5).tolist()
    assert loaded.targets.iloc[1].tolist() == ["a", 9, "ann", "lips", "mouth", 11, 30.25]
    assert loaded.notes == ()


def first_line(change):
    return lambda text: change(text.partition("\n")[0]) + "\n" + text.partition("\n")[2]


SAVED = {
    "semicolons": lambda text: text.replace(",", ";"),
    "decimal commas": lambda text: text.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": lambda text: text.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": lambda text: (
        '"' + text.strip().replace(",", '","').replace("\n", '"\n"').replace(".", ",") + '"'
    ),
    "header case": first_line(str.title),
    "title": lambda text: "Study 2, final\n\n" + text,
    "empty rows": lambda text: text.replace("\n", "\n\n,,\n"),
    "spaces": lambda text: text.replace(",", " , "),
    "empty columns": lambda text: "," + text.strip().replace("\n", ",,\n,") + ",,",
    "Windows": lambda text: "\ufeff" + text.replace("\n", "\r\n"),
    "old Mac": lambda text: text.replace("\n", "\r"),
}


@pytest.mark.parametrize("form", SAVED)
def test_tables_as_people_save_them(study, form, monkeypatch):
    clean = load_study(study)
    monkeypatch.setattr(delimited, "CELLS_AT_ONCE", 900)  # several pieces
    for table in study.parent.glob("*.csv"):
        table.write_bytes(SAVED[form](table.read_text()).encode())
    saved = load_study(study)
    assert saved.fingerprint == clean.fingerprint
    pd.testing.assert_frame_equal(saved.targets, clean.targets)


@pytest.mark.parametrize("seed", range(3))
def test_row_order_and_letter_case_do_not_matter(study, seed):
    clean = load_study(study)
    edit_gaze(study, lambda gaze: gaze.sample(frac=1, random_state=seed).replace({"NA": "na", "a": "A.mp4"}))
    edit_text(study.with_name("participants.csv"), "7,TD", "7,td")
    assert load_study(study).fingerprint == clean.fingerprint


def test_a_study_file_as_people_type_it(study):
    study.write_bytes(
        "\ufeffName: 007\r\nCLIPS:\r\n  - Video: .\\a.mp4\r\n    onset: 0,1\r\n    genre: NO\r\n"
        "gaze: gaze.csv\r\nparticipants: participants.csv\r\nreference group: td\r\ntargets:\r\n".encode()
    )
    loaded = load_study(study.parent)
    assert (loaded.name, loaded.clips[0].genre, loaded.reference_group) == ("007", "NO", "TD")
    assert loaded.recordings["start"].tolist() == [-0.1] * 3
    assert "Left out the gaze on b" in loaded.notes[0]


def test_a_study_file_pasted_with_no_break_spaces(study):
    clean = load_study(study)
    study.write_text(study.read_text().replace(" ", "\N{NO-BREAK SPACE}"), "utf-8")
    assert load_study(study).fingerprint == clean.fingerprint


def test_an_ambiguous_number_is_settled_by_the_study_file(tmp_path):
    study = write_study(tmp_path, size=(1600, 96))
    rows = "".join(f"p{n};a;0;1;1,250;50\n" for n in range(3))
    (tmp_path / "gaze.csv").write_text("participant;clip;time;duration;x;y\n" + rows)
    with pytest.raises(InputError, match=r"'1,250' may have a decimal mark"):
        load_study(study)
    text = study.read_text()
    for mark, x in {",": 1.25, ".": 1250}.items():
        study.write_text(f'{text}decimal: "{mark}"')
        assert load_study(study).clips[0].gaze[0, 0, 0] == x


@pytest.mark.parametrize("x", ["1 250,5", "1\xa0250,5", "1.250,5", "1'250.5", "1,250.5", "1.2505E+03"])
def test_thousands_separators(tmp_path, x):
    study = write_study(tmp_path, size=(1600, 96))
    time = "0,0" if x.endswith(",5") else "0.0"
    (tmp_path / "gaze.csv").write_text(f"participant;clip;time;duration;x;y\np;a;{time};1;{x};50\n", "utf-8")
    assert load_study(study).clips[0].gaze[0, 0, 0] == 1250.5


def test_groups_that_differ_by_a_full_stop_are_noted(study):
    edit_text(study.with_name("participants.csv"), "7,TD", "7,TD.")
    assert "'TD', 'TD.' are kept apart" in load_study(study).notes[0]


def test_another_encoding_has_to_be_named(study):
    study.with_name("participants.csv").write_bytes(PEOPLE.replace("ASD", "âgé").encode("cp1252"))
    with pytest.raises(InputError, match=r"participants.csv is not utf-8"):
        load_study(study)
    study.write_text(study.read_text() + "encoding: cp1252")
    assert load_study(study).groups["007"] == "âgé"


MISTAKES = {  # by file: a text, what replaces it, and the message
    "study.yaml": [
        ("gaze.csv", "gone.csv", "gone.csv does not exist"),
        ("a.mp4", "gone.mp4", "gone.mp4 does not exist"),
        ("gaze.csv", "p*.asc", "No file matches"),
        ("video: a.mp4", "vidoe: a.mp4", "clips > 1: unknown key 'vidoe'"),
        ("video: a.mp4", "image: a.png", "an image and its duration"),
        ("name: b", "name: A", "Two clips"),
        ("name: tiny", "name: tiny\nName: other", "Name is given twice"),
        ("name: tiny", "name: [", "not valid YAML"),
        ("name: tiny", "sample_rate: 1e9", "sample_rate"),
        ("name: tiny", "#" * 2**20, "too large"),
        ("group: TD", "group: adults", "groups in the participants table are: TD, ASD"),
        ("name: b", "name: b\n  placement: native", "placement of b does not apply"),
    ],
    "gaze.csv": [
        ("time,x", "when,x", "no column 'time'. Its columns are: participant, clip, when"),
        ("participant,", "subject,", "no column 'participant'"),
        ("x,y", "x,y,X", "two columns named 'x'"),
        ("007,a,0.02,", "007,a,soon,", "line 3: 'soon' in column 'time' is not a number"),
        ("007,a,0.02,", "007,a,0,02,", "line 3: there are more cells"),
        ("007,a,0.02,", "007,a,,", "line 3: there is gaze but no time"),
        ("007,a,0.02,", ",a,0.02,", "line 3: the participant is empty"),
        ("007,a,0.02,", '"007,a,0.02,', "cannot be read"),
    ],
    "participants.csv": [
        ("007,ASD\n", "", "lacks 007"),
        ("7,TD", "7,TD\n7,ASD", "line 5: this participant"),
    ],
    "targets.csv": [
        ("lips,mouth", "lips,", "line 3: the clip, the target or the part is empty"),
        ("a,9", "a,10", "line 3: the clip has no such frame"),
        ("a,9,ann,lips", "a,0,ann,left", "line 3: this target already"),
    ],
}


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [(file, *mistake) for file, own in MISTAKES.items() for mistake in own],
    ids=lambda value: value[:20],
)
def test_bad_input_names_its_cause(study, file, old, new, message):
    edit_text(study.with_name(file), old, new)
    with pytest.raises(InputError, match=message):
        load_study(study)


@pytest.mark.parametrize(
    ("block", "message"),
    [
        ("{files: gaze.csv, columns: {time: '#3'}}", "time_unit must be stated"),
        ("{files: gaze.csv, columns: {x: y, y: x}}", "coordinates must be stated"),
        ("{files: gaze.csv, columns: {valid: ok}}", "no column 'ok'"),
        ("{files: gaze.csv, coordinates: screen_pixels}", "where the clip sat"),
        ("{files: gaze.csv, screen: [800, 600]}", "do not apply"),
        ("{files: gaze.csv, format: pupil}", "unknown format"),
        ("{files: gaze.csv, end_message: STOP}", "needs time_zero: message"),
        ("{files: a, start_message: GO, time_zero: clip_start}", "needs time_zero"),
        ("{files: gaze.csv, columns: {left_valid: x}}", "needs left_x"),
    ],
)
def test_a_bad_gaze_block_names_its_cause(study, block, message):
    edit_text(study, "gaze.csv", block)
    with pytest.raises(InputError, match=message):
        load_study(study)


@pytest.mark.parametrize("seed", range(4))
def test_damaged_files_load_or_raise_input_errors(study, seed):
    rng = np.random.default_rng(seed)
    path = sorted([study, *study.parent.glob("*.csv")])[seed]
    clean, refused = path.read_bytes(), 0
    for _ in range(15):
        cut = rng.integers(min(len(clean), 200))
        junk = bytes(rng.choice(list(b'\n,;"-.e9:[{\0\xff'), rng.integers(4)).tolist())
        path.write_bytes(clean[:cut] + junk + clean[cut + rng.choice([0, 3, 10**6]) :])
        try:
            load_study(study)
        except InputError:
            refused += 1
    assert refused


def test_a_second_viewing_is_never_mixed_with_the_first(study):
    first = load_study(study).clips[0].gaze
    edit_gaze(study, lambda gaze: pd.concat([gaze, gaze.assign(x=gaze["x"] + 1, time=gaze["time"] + 0.001)]))
    with pytest.raises(InputError, match="007 has more than one recording of a"):
        load_study(study)
    text = study.read_text()
    for keep, shift in {"first": 0, "last": 1}.items():
        study.write_text(f"{text}repeats: {keep}")
        np.testing.assert_allclose(load_study(study).clips[0].gaze[..., 0], first[..., 0] + shift, rtol=1e-6)


def test_a_second_viewing_that_starts_late_is_still_a_second_viewing(study):
    edit_gaze(study, lambda gaze: pd.concat([gaze, gaze.assign(time=gaze["time"] + 0.105)]))
    with pytest.raises(InputError, match="007 has more than one recording of a"):
        load_study(study)


@pytest.mark.parametrize(
    ("clip", "use", "message"), [("b", "[]", "the same use"), ("a", "switching", "two segments")]
)
def test_a_segment_name_means_one_thing(study, clip, use, message):
    segments = {"a": ["{name: talk, first: 0, last: 4, use: switching}"], "b": []}
    segments[clip].append(f"{{name: talk, first: 5, last: 9, use: {use}}}")
    clips = "".join(f"- {{video: {c}.mp4, segments: [{', '.join(own)}]}}\n" for c, own in segments.items())
    study.write_text(f"gaze: gaze.csv\nclips:\n{clips}")
    with pytest.raises(InputError, match=message):
        load_study(study)


def test_the_fingerprint_follows_the_data_and_not_its_place(tmp_path):
    one, moved = (load_study(write_study(tmp_path / name)).fingerprint for name in ("one", "two [é]"))
    assert one == moved != load_study(write_study(tmp_path / "other", seed=1)).fingerprint


def test_targets_segments_and_sigma_leave_scores_comparable(study):
    before = load_study(study).fingerprint
    edit_text(study.with_name("targets.csv"), "10.5", "12")
    edit_text(study, "name: tiny", "name: tiny\nviewing_sigma: 9")
    edit_text(study, "name: b", "name: b\n  segments: [{name: end, first: 5, last: 9, use: face_parts}]")
    assert load_study(study).fingerprint == before


def test_a_study_past_the_limit_is_refused(study, monkeypatch):
    monkeypatch.setattr(assembly, "MAX_GAZE_POINTS", 299)
    with pytest.raises(InputError, match="Lower its sample_rate"):
        load_study(study)
    assert load_study(study, sample_rate=25).clips[0].gaze.shape == (3, 25, 2)
