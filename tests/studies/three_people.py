"""A study of three people with awkward names, and ways to spoil its files."""

import pandas as pd

from tests.studies.synthetic import write_study

PEOPLE = "participant,group\nNA,TD\n007,ASD\n7,TD\n"


TARGETS = "clip,frame,person,target,part,x,y\na,0,ann,left,eye,10.5,20\na,9,ann,lips,mouth,11,30.25\n"


def write_three_people(folder):
    path = write_study(
        folder, 3, ("a", "b"), participants_table=PEOPLE, targets_table=TARGETS, reference_group="TD"
    )
    edit_gaze(path, lambda gaze: gaze.replace({"p1": "007", "p2": "7", "p3": "NA"}))
    return path


def edit_gaze(study, change):
    path = study.with_name("gaze.csv")
    gaze = pd.read_csv(path, dtype={"participant": str}, keep_default_na=False, na_values=[""])
    change(gaze).to_csv(path, index=False)


def edit_text(path, old, new):
    assert old in path.read_text()
    path.write_text(path.read_text().replace(old, new, 1))
