"""Pop-out, through a whole job."""

from vitgaze.analysis.popout import search_array
from vitgaze.viewers.gbvs.saliency import saliency


def test_popout_rates_are_given_for_heads_clusters_and_gbvs(job):
    rates = job.tables["popout"]
    assert rates.groupby("kind").size().to_dict() == {"vit": 5 * 54, "cluster": 30, "gbvs": 5, "control": 5}
    hits = [search_array("colour", seed) for seed in range(2)]
    hits = sum(array.hit(saliency(array.image, None, ["DIO"]).gaze[0]) for array in hits)
    assert rates.query("kind == 'gbvs' and feature == 'colour'")["hits"].item() == hits > 0
