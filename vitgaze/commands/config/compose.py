"""Composing a command's configuration with Hydra."""

import difflib
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, cast

from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.errors import HydraException
from omegaconf import DictConfig, OmegaConf

from vitgaze.commands.config.defaults import generated_configs
from vitgaze.commands.config.overrides import for_hydra
from vitgaze.errors import InputError
from vitgaze.studies.datasets import DATASETS

# conf/ and experiments/ lie inside the package once installed, and beside it in a checkout.
_PACKAGE = Path(__file__).resolve().parents[2]
ROOT = _PACKAGE if (_PACKAGE / "conf").is_dir() else _PACKAGE.parent
STUDY_SETTINGS = ROOT / "conf" / "gaze" / "custom.yaml"  # every data set has the same ones


@contextmanager
def hydra_for(
    command: str, arguments: list[str], config_dir: Path | None, sweep: bool
) -> Iterator[list[str]]:
    """Start Hydra, give the overrides in its grammar, and turn its errors into plain ones."""
    if config_dir and not config_dir.is_dir():
        raise InputError(f"--config-dir {config_dir} is not a folder.")
    # One by one: with ROOT on the search path, Hydra would take every folder in it for a config group.
    for file in (ROOT / "experiments").glob("*.yaml"):
        ConfigStore.instance().store(file.stem, OmegaConf.load(file), "experiments", package="_global_")
    study_settings = OmegaConf.load(STUDY_SETTINGS)
    for name in DATASETS:
        ConfigStore.instance().store(
            name, OmegaConf.merge(study_settings, {"source": name, "path": None}), "gaze"
        )
    for name, text in generated_configs().items():
        ConfigStore.instance().store(name, OmegaConf.create(text))
    overrides = [for_hydra(argument, sweep) for argument in arguments]
    if config_dir:
        quoted = for_hydra(f"path=file://{config_dir.resolve()}").removeprefix("path=")
        overrides.insert(0, f"hydra.searchpath=[{quoted}]")
    with initialize_config_dir(str(ROOT / "conf"), command, version_base="1.3"):
        try:
            yield overrides
        except HydraException as error:
            raise InputError(_explain(error, command)) from error


def configure(command: str, overrides: list[str]) -> DictConfig:
    cfg = compose(command, overrides)
    if missing := sorted(OmegaConf.missing_keys(cfg)):
        raise InputError(
            f"Missing setting: add {' and '.join(f'{key}=…' for key in missing)} to the command."
        )
    return cfg


def launcher_settings(command: str, overrides: list[str]) -> dict[str, Any] | None:
    """Give the settings under `hydra.launcher`, if the command line chose a launcher of submitit's."""
    launcher = compose(command, overrides, return_hydra_config=True).hydra.launcher
    return plain(launcher) if "submitit_folder" in launcher else None


def plain(node: Any) -> Any:
    """A config section as plain dicts and lists, for the code below the commands."""
    return OmegaConf.to_container(node, resolve=True) if OmegaConf.is_config(node) else node


def _explain(error: HydraException, command: str) -> str:
    message = str(error).split("Config search path")[0].strip() or str(error.__cause__)
    if found := re.match(r"Could not override '([^']+)'", message):
        close = difflib.get_close_matches(found[1], _known_keys(command), n=1)
        advice = f"Did you mean '{close[0]}'?" if close else f"See `vitgaze {command} --help`."
        return f"Unknown setting '{found[1]}'. {advice}"
    if "Could not find 'hydra/launcher/submitit_" in message:
        return "This launcher needs the `slurm` extra: pip install hydra-submitit-launcher"
    if found := re.match(r"Ambiguous value for argument '(.+)'", message):
        return f"'{found[1]}' lists several values. Add -m to sweep, or write [a,b] for a list."
    return re.sub(r"\n+\t?", lambda gap: " " if "\t" in gap[0] else "\n", message)


def _known_keys(command: str) -> list[str]:
    def keys(node: Any, prefix: str) -> Iterator[str]:
        for key, value in node.items() if isinstance(node, dict) else ():
            yield prefix + key
            yield from keys(value, f"{prefix}{key}.")

    groups = GlobalHydra.instance().config_loader().list_groups("")
    try:
        defaults = compose(command, ["gaze=custom"] if "gaze" in _source(command) else [])
    except HydraException:
        return groups
    return ["experiment", *groups, *keys(cast(dict, OmegaConf.to_container(defaults)), "")]


def _source(command: str) -> str:
    return (ROOT / "conf" / f"{command}.yaml").read_text(encoding="utf-8")


def usage(command: str) -> str:
    """A command's settings, with the comments of its config file, and the choices of its groups."""
    source = _source(command)
    lines = []
    for group in re.findall(r"^  - (\w+):", source, flags=re.MULTILINE):
        folder = ROOT / group if group == "experiments" else ROOT / "conf" / group
        choices = sorted(file.stem for file in folder.glob("*.yaml"))
        if group == "experiments":  # each one's comment names the command that it is for
            texts = {name: (folder / f"{name}.yaml").read_text(encoding="utf-8") for name in choices}
            choices = [
                name for name in choices if re.search(rf"vitgaze {command}|{command}\.py", texts[name])
            ]
        if group == "gaze":
            choices = sorted([*choices, *DATASETS])
        lines += [f"{group.replace('experiments', 'experiment')}={'|'.join(choices)}"] if choices else []
        if group == "gaze":
            study_lines = STUDY_SETTINGS.read_text(encoding="utf-8").splitlines()
            lines += [f"  gaze.{line}" for line in study_lines if not line.startswith(("#", "source:"))]
    settings = re.sub(r"^(defaults|hydra):\n(?:  .*\n)*\n?", "", source, flags=re.MULTILINE)
    generated = [text for name, text in generated_configs().items() if f"  - {name}\n" in source]
    return "\n".join([*lines, "", settings, *generated]).strip()
