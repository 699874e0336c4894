"""Command-line overrides, rewritten so that Hydra reads paths as the shell passed them."""

import os
import re

from hydra.core.override_parser.overrides_parser import OverridesParser
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.errors import OverrideParseException

from vitgaze.errors import InputError

PATH_KEYS = {
    *("out", "root", "path", "folder", "input", "checkpoint", "cache_folder"),
    *("images", "stills", "results", "table", "save_to", "targets", "face_detector"),
}
PATH_LIST_KEYS = {"models", "runs", "studies"}
OPTIONS = r"(?:@\w+(?:=[^@,]+)?)*"  # what may follow a model's name, such as @heads=12
LIST_ITEM = re.compile(rf"""\s*((?:'[^']*'|"[^"]*"){OPTIONS}|[^,]*?)\s*(?:,|$)""")


def for_hydra(argument: str, sweep: bool = False) -> str:
    """Quote the paths in one key=value argument, and any value that Hydra could not parse."""
    key, equals, value = argument.partition("=")
    if not equals and not key.startswith("~"):
        raise InputError(f"Cannot read '{argument}': settings are written as key=value.")
    name = key.lstrip("+~")
    if name == "experiment":  # Hydra names a group after its folder
        return f"{key}s={value}"
    if name in PATH_LIST_KEYS and equals:
        listed = value.startswith("[") and value.endswith("]")
        return f"{key}=[{','.join(map(_quoted, _items(value[1:-1] if listed else value)))}]"
    if name.rpartition(".")[2] in PATH_KEYS and value not in ("", "null"):
        return f"{key}={','.join(map(_quoted, _items(value) if sweep and name != 'out' else [value]))}"
    try:
        OverridesParser.create().parse_overrides([argument])
    except OverrideParseException:
        return f"{key}={_quoted(value)}"
    return argument


def _items(text: str) -> list[str]:
    """Split a list at its commas, unless the whole of it is a path that exists."""
    if any(map(os.path.exists, [text, re.sub(f"{OPTIONS}$", "", text)])):
        return [text]
    return [item for item in LIST_ITEM.findall(text) if item]


def _quoted(value: str) -> str:
    if quoted := re.fullmatch(rf"""(['"])(.*)\1({OPTIONS})""", value, re.DOTALL):
        value = quoted[2] + quoted[3]
    value = os.path.expanduser(value)  # noqa: PTH111  (Path would also tidy the name that results show)
    return QuotedString(value.replace("${", r"\${"), Quote.single).with_quotes()
