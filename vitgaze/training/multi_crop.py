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
    colour: float  # scales the jitter, and the chances of greyscale and solarising; 1 is DINO's
    blur_sigma: tuple[float, float]  # in pixels of the view

    def __call__(self, image: Picture) -> list[Picture]:
        """The (2, size, size, RGB) global views, then the local ones if there are any."""
        first = self._view(image, self.global_size, self.global_area, blur=1.0)
        second = self._view(image, self.global_size, self.global_area, blur=0.1, solarise=0.2)
        local = [self._view(image, self.local_size, self.local_area, 0.5) for _ in range(self.local_crops)]
        return [np.stack(views) for views in ([first, second], local) if views]

    def _view(
        self, image: Picture, size: int, area: tuple[float, float], blur: float, solarise: float = 0
    ) -> Picture:
        view = random_crop(image, size, area)
        if random.random() < 0.8:
            for jitter, reach in random.sample(JITTERS, len(JITTERS)):
                view = jitter(view, self.colour * random.uniform(-reach, reach))
        if random.random() < 0.2 * self.colour:
            view = cv2.cvtColor(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY), cv2.COLOR_GRAY2RGB)
        if random.random() < blur:
            view = cv2.GaussianBlur(
                view, (0, 0), random.uniform(*self.blur_sigma), borderType=cv2.BORDER_REPLICATE
            )
        if random.random() < solarise * self.colour:
            view = np.minimum(view, ~view)  # inverts exactly the values from 128 up
        return view


def _brightness(view: Picture, change: float) -> Picture:
    return cv2.convertScaleAbs(view, alpha=1 + change)


def _contrast(view: Picture, change: float) -> Picture:
    mean = cv2.mean(cv2.cvtColor(view, cv2.COLOR_RGB2GRAY))[0]
    return cv2.addWeighted(view, 1 + change, view, 0, -change * mean)


def _saturation(view: Picture, change: float) -> Picture:
    return cv2.transform(view, (1 + change) * np.eye(3) - change * LUMA)


def _hue(view: Picture, change: float) -> Picture:
    hsv = cv2.cvtColor(view, cv2.COLOR_RGB2HSV_FULL)
    hsv[..., 0] += int(255 * change) % 256  # wraps round the colour circle
    return cv2.cvtColor(hsv, cv2.COLOR_HSV2RGB_FULL)


JITTERS = [(_brightness, 0.4), (_contrast, 0.4), (_saturation, 0.2), (_hue, 0.1)]
