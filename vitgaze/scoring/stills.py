"""Images that only models look at: stills with keypoints, and pop-out arrays."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from tqdm import tqdm

from vitgaze.analysis.popout import FEATURES, hit_rates, search_array
from vitgaze.analysis.viewing import Tracks, viewing_proportions
from vitgaze.scoring.findings import Findings
from vitgaze.scoring.gallery import Gallery
from vitgaze.scoring.targets import correlate_faces, tidy_proportions, viewing_sigma
from vitgaze.studies.study import Still, Study
from vitgaze.viewers.audience import Audience


def view_stills(
    findings: Findings, audience: Audience, study: Study, stills: Sequence[Still], progress: bool
) -> None:
    proportions = []
    for still in tqdm(stills, desc="Stills", leave=False, disable=not progress):
        [image] = still.stimulus.frames([0])
        tracks = Tracks.from_table(still.targets, np.zeros(1, np.intp), viewing_sigma(study, still.stimulus))
        proportions.append(viewing_proportions(audience.see(image)[0][:, None], tracks))
    findings.add("viewing_stills", tidy_proportions(audience.labels, proportions))
    correlate_faces(findings)


def search(findings: Findings, audience: Audience, gallery: Gallery, arrays: int, progress: bool) -> None:
    """Hit rates on `arrays` search arrays of each feature. The first of each goes into the gallery."""
    for feature in tqdm(FEATURES, desc="Pop-out", leave=False, disable=not progress):
        hits = []
        for seed in range(arrays):
            array = search_array(feature, seed)
            gaze, maps = audience.see(array.image)
            hits.append(array.hit(gaze))
            if seed == 0:
                x, y = array.target
                gallery.add(array.image, audience, gaze, maps, "popout", feature, target_x=x, target_y=y)
        findings.add(
            "popout",
            pd.concat([audience.labels.assign(feature=feature), hit_rates(np.transpose(hits))], axis=1),
        )
