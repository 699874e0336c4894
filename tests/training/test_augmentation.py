import numpy as np
import pytest
from PIL import Image
from torch.utils.data import default_collate
from torchvision.transforms import CenterCrop, Resize

from benchmarks.pictures import picture
from benchmarks.recipes import build
from vitgaze.models.backbone import Architecture
from vitgaze.training.crops import central_crop, random_crop
from vitgaze.training.plan import Plan
from vitgaze.training.randomness import epoch_order, reseed


def statistics(view):
    red, green, blue = np.ascontiguousarray(view.transpose(2, 0, 1), np.float32) / 255
    luma, middle = (red + green + blue) / 3, len(view) // 2
    return {
        "luma_mean": luma.mean(),
        "luma_std": luma.std(),
        "chroma": (
            np.maximum(np.maximum(red, green), blue) - np.minimum(np.minimum(red, green), blue)
        ).mean(),
        "green_minus_blue": (green - blue).mean(),
        "gradient": np.abs(np.diff(luma, axis=1)).mean(),
        "left_minus_right": luma[:, :middle].mean() - luma[:, middle:].mean(),
    }


def test_dino_views_match_the_official_statistics(shared):
    reference = np.load(shared / "reference/training/dino_augment_stats.npz")
    image = np.array(Image.open(shared / "reference/training/augment_input.png").convert("RGB"))
    augment = build("dino", Architecture(1), Plan(8, 10, 8), outputs=8, local_crops=1).augmentation()
    reseed(0)
    draws = [[statistics(view) for group in augment(image) for view in group] for _ in range(3000)]
    for index, view in enumerate(["global1", "global2", "local"]):
        for name in draws[0][0]:
            ours, theirs = np.array([draw[index][name] for draw in draws]), reference[f"{view}.{name}"]
            print(view, name, (ours.mean() - theirs.mean()) / theirs.std(), ours.std() / theirs.std())
            assert abs(ours.mean() - theirs.mean()) < 0.1 * theirs.std(), (view, name)
            assert ours.std() == pytest.approx(theirs.std(), rel=0.1), (view, name)


def test_views_distorted_on_the_device_are_those_of_the_workers():
    image, views = picture(200, 150, seed=0), []
    dino = build("dino", Architecture(1, 8, 1), Plan(8, 10, 8), outputs=8, hidden=8, local_crops=3)
    for _ in range(2):
        reseed(0)
        batch = default_collate([dino.augmentation()(image) for _ in range(30)])
        views.append(dino.finish_views(batch))
        dino.defer_augmentation()
    for in_workers, on_device in zip(*views, strict=True):
        levels = (on_device - in_workers).flatten(0, 1) * 0.226 * 255
        assert 0 < levels.abs().mean((1, 2, 3)).max() < 1.5  # the rounding to 8 bits, in every view
        assert levels.mean((0, 2, 3)).abs().max() < 0.2


@pytest.mark.parametrize("size", [(500, 375), (131, 400), (90, 90)])
def test_the_evaluation_view_is_torchvisions(size):
    image = picture(*size, seed=0)
    expected = CenterCrop(224)(Resize(256, Image.Resampling.BICUBIC)(Image.fromarray(image)))
    assert np.abs(central_crop(image, 224).astype(int) - np.array(expected)).max() <= 2


@pytest.mark.parametrize("size", [(1, 1), (900, 3), (3, 900)])
def test_any_shape_can_be_cropped(size):
    assert random_crop(picture(*size, seed=0), 16, (0.4, 1)).shape == (16, 16, 3)


def test_order_follows_seed_and_epoch():
    orders = [epoch_order(30, seed, epoch) for seed, epoch in [(0, 0), (0, 1), (1, 0)]]
    assert all(sorted(order[:, 0]) == list(range(30)) for order in orders)
    assert len({order[:, 0].tobytes() for order in orders}) == 3
    assert len(np.unique(np.concatenate(orders)[:, 1])) == 90
    np.testing.assert_array_equal(orders[0], epoch_order(30, 0, 0))


def test_repeats_keep_the_length_of_an_epoch_and_get_their_own_seeds():
    images, seeds = epoch_order(30, 0, 0, repeats=3).T
    assert (images.reshape(10, 3) == images[::3, None]).all()
    assert (len(set(images)), len(set(seeds))) == (10, 30)
