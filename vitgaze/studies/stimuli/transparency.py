"""Laying transparent pictures over the screen's colour, which only the study file can give."""

import hashlib
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageColor

from vitgaze.errors import InputError

Colour = tuple[int, ...]  # red, green and blue, from 0 to 255
NEUTRAL_BACKGROUND = "grey"  # for pictures that are not scored: black and white ink both show on it


def background_colour(background: str | None, path: Path) -> Colour:
    """Read the colour to put behind the transparent picture at `path`, which is refused without one."""
    if not background:
        raise InputError(
            f"{path} is transparent in places, so it depends on the colour behind it. Save it with the "
            "screen's colour behind it or, if the study file lists it, add that colour there, as in "
            '`background: white` or `background: "#808080"` (with the quotes).'
        )
    try:
        return ImageColor.getrgb(background)[:3]
    except ValueError:
        raise InputError(
            f'The background {background!r} is not a colour. Write a name, such as white, or "#808080".'
        ) from None


def flatten(rgba: NDArray[np.uint8], background: Colour) -> NDArray[np.uint8]:
    """Lay an RGBA picture over a colour, giving RGB."""
    picture = Image.fromarray(rgba)
    screen = Image.new("RGB", picture.size, background)
    screen.paste(picture, mask=picture)
    return np.array(screen)


def fingerprint_on(background: Colour | None, fingerprint: str) -> str:
    """Add the background, if one shows, to the fingerprint of a stimulus's files."""
    return hashlib.sha256(f"{fingerprint} {background}".encode()).hexdigest() if background else fingerprint
