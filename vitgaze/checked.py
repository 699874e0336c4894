"""Settings classes that check their own types and bounds."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, TypeVar, dataclass_transform

from pydantic import ConfigDict, Field, ValidationError
from pydantic.dataclasses import dataclass

from vitgaze.errors import InputError

T = TypeVar("T")
Share = Annotated[float, Field(ge=0, le=1)]


@contextmanager
def plain_errors() -> Iterator[None]:
    """Turn pydantic's report into one line per setting."""
    try:
        yield
    except ValidationError as error:
        lines = [
            f"Unknown setting '{e['loc'][0]}'."
            if e["type"] == "unexpected_keyword_argument"
            else str(e["ctx"]["error"])
            if not e["loc"]
            else f"Cannot use {e['loc'][0]}={e['input']!r}: {e['msg'][0].lower()}{e['msg'][1:]}."
            for e in error.errors()
        ]
        raise InputError("\n".join(lines)) from error


@dataclass_transform(frozen_default=True)
def checked(cls: type[T]) -> type[T]:
    """A frozen dataclass that raises InputError for a wrong or unknown field."""
    made: Any = dataclass(cls, frozen=True, config=ConfigDict(extra="forbid", allow_inf_nan=False))
    made.__init__ = plain_errors()(made.__init__)
    return made
