"""The kinds of value that the keys of study.yaml take."""

import codecs
import re
from contextlib import suppress
from typing import Annotated, Any, Literal

from PIL import ImageColor
from pydantic import AfterValidator, BeforeValidator, Field

from vitgaze.studies.trackers.numbers import THOUSANDS


def _decimal_point(value: Any) -> Any:
    """Turn a decimal comma into a point, unless it may separate thousands."""
    is_decimal_comma = isinstance(value, str) and not re.fullmatch(THOUSANDS % ",", value)
    return value.replace(",", ".") if is_decimal_comma else value


def choice_key(value: Any) -> Any:
    """Reduce a key or a choice to one spelling, in lower case with underscores."""
    if not isinstance(value, str):
        return value
    return re.sub("[ -]", "_", value.strip().casefold()).replace("center", "centre").replace("μ", "u")


def _colour(value: Any) -> str:
    """Take a name, "#808080" or [red, green, blue], and spell it as Pillow reads it."""
    text = f"rgb({', '.join(map(str, value))})" if isinstance(value, list) else str(value).strip()
    with suppress(ValueError):
        if max(ImageColor.getrgb(text)) <= 255:
            return text
    raise ValueError(f'{value!r} is not a colour; write grey, "#808080" or [128, 128, 128]')


def checked_encoding(encoding: str) -> str:
    """Refuse an unknown encoding, and let UTF-8 have a byte-order mark."""
    try:
        "".encode(encoding)
    except LookupError:
        raise ValueError(f"unknown encoding {encoding!r}") from None
    return "utf-8-sig" if codecs.lookup(encoding).name == "utf-8" else encoding


WORD = BeforeValidator(choice_key)
LIST = BeforeValidator(lambda value: value if isinstance(value, list) else [value])
Number = Annotated[float, BeforeValidator(_decimal_point)]
Positive = Annotated[Number, Field(gt=0)]
File = Annotated[
    str, BeforeValidator(lambda path: path.replace("\\", "/") if isinstance(path, str) else path)
]
Coordinate = Number | Annotated[Literal["any"], WORD]
Code = Number | tuple[Coordinate, Coordinate]  # for lost gaze: in x or y, or as a pair
Encoding = Annotated[str, AfterValidator(checked_encoding)]
Colour = Annotated[str, BeforeValidator(_colour)]
Placement = Annotated[Literal["fit", "stretch", "native"] | tuple[Number, Number, Positive, Positive], WORD]
