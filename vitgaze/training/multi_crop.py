"""DINO's augmentation, on 8-bit images with OpenCV."""

import random
from dataclasses import dataclass

import cv2
import numpy as np

from vitgaze.training.crops import Picture, random_crop

LUMA = np.array([0.299, 0.587, 0.114])


@dataclass(frozen=True)
class MultiCrop:
    global_size: int
    global_area: tuple[float, float]
    local_size: int
    local_area: tuple[float, float]
    local_crops: int

    def __call__(self, image: Picture) -> list[Picture]:
        """The (2, size, size, RGB) global views, then the local ones if there are any."""
        first = self._view(image, self.global_size, self.global_area, blur=1.0)
        second = self._view(image, self.global_size, self.global_area, blur=0.1, solarise=0.2)
        local = [
            self._view(image, self.local_size, self.local_area, blur=0.5) for _ in range(self.local_crops)
        ]
        return [np.stack(views) for views in ([first, second], local) if views]

    def _view(
        self, image: Picture, size: int, area: tuple[float, float], blur: float, solarise: float = 0
    ) -> Picture:
        view = random_crop(image, size, area)
        if random.random() < 0.8:
            for jitter in random.sample([_brightness, _contrast, _saturation, _hue], 4):
                view = jitter(view)
        if random.random() < 0.2:
            view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        if random.random() < blur:
            sigma = random.uniform(0.1, 2) * self.global_size / 224  # DINO's pixels, in a smaller picture
            view = cv2.GaussianBlur(view, (0, 0), sigma, borderType=cv2.BORDER_REPLICATE)
        if random.random() < solarise:
            view = np.minimum(view, ~view)  # inverts exactly the values from 128 up
        return view


def _brightness(view: Picture) -> Picture:
    return cv2.convertScaleAbs(view, alpha=random.uniform(0.6, 1.4))


def _contrast(view: Picture) -> Picture:
    factor, mean = random.uniform(0.6, 1.4), cv2.mean(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY))[0]
    return cv2.addWeighted(view, factor, view, 0, (1 - factor) * mean)


def _saturation(view: Picture) -> Picture:
    factor = random.uniform(0.8, 1.2)
    return cv2.transform(view, factor * np.eye(3) + (1 - factor) * LUMA)


def _hue(view: Picture) -> Picture:
    hsv = cv2.cvtColor(view, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += int(255 * random.uniform(-0.1, 0.1)) % 256  # wraps round the colour circle
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)
