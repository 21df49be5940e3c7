"""Composing the YAML files of the config groups with Hydra, from recsweep's files and the working directory's."""

import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, cast

import yaml
from hydra import compose, initialize_config_dir
from hydra.core.config_store import ConfigStore
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.utils import JobRuntime
from hydra.errors import HydraException
from hydra.version import VersionBase
from omegaconf import OmegaConf
from omegaconf.errors import OmegaConfBaseException

from recsweep.config.hydra_equivalents import refuse_hydra_section
from recsweep.errors import UserError, require_choice
from recsweep.redaction import scrub

GROUPS = ("model", "optimizer", "data", "split", "sweeps")

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").exists() else _PACKAGE.parents[1]  # a wheel, or a checkout


def choices(group: str) -> list[str]:
    """List a group's choices, which are the names of its YAML files."""
    return sorted({path.stem for root in (_ROOT, Path.cwd()) for path in _folder(root, group).glob("*.yaml")})


def names_in(choice: str) -> list[str]:
    """Split a choice of `sweeps`, which can be a list such as `[a,b]`, into its names."""
    return [name.strip() for name in choice[1:-1].split(",")] if choice[:1] + choice[-1:] == "[]" else [choice]


def compose_groups(chosen: Mapping[str, str], without: Iterable[str] = ()) -> dict[str, Any]:
    """Compose the chosen YAML files into nested dictionaries, leaving out the groups in `without`.

    Any `${...}` is left unresolved.
    """
    overrides = [_override(group, choice) for group, choice in chosen.items()]
    folders = [folder for folder in (_ROOT, Path.cwd() / "conf", Path.cwd()) if folder.is_dir()]
    search_path = ",".join(QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in folders)
    removals = [f"~{group}" for group in without]
    try:
        with warnings.catch_warnings(action="ignore"), _isolated_hydra():
            config = compose("config", [f"hydra.searchpath=[{search_path}]", *overrides, *removals])
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        reason = " ".join(scrub(str(error)).split())[:400]
        raise UserError(f"The YAML files of {' '.join(overrides)} do not compose: {reason}") from error
    tree = cast(dict[str, Any], OmegaConf.to_container(config))
    model = tree.get("model", {} if "model" in without else None)
    if not isinstance(model, dict) or "model" in model or "sweeps" in tree:
        raise UserError("A file in conf/model or sweeps must begin with the line `# @package _global_`. Add it.")
    return tree


def read_sweep_file(sweep: str) -> dict[str, Any]:
    """Read one sweep file, without composing the files in its `defaults` list."""
    paths = (_folder(root, "sweeps") / f"{sweep}.yaml" for root in (_ROOT, Path.cwd()))
    return cast(dict[str, Any], OmegaConf.to_container(OmegaConf.load(next(filter(Path.exists, paths)))))


@contextmanager
def _isolated_hydra() -> Iterator[None]:
    """Initialise Hydra for recsweep, and restore its global state afterwards, including registered schemas.

    This lets a Hydra app call recsweep.
    """
    hydra = GlobalHydra.instance()
    store = ConfigStore.instance()
    version = VersionBase.instance()
    job = JobRuntime()
    with ExitStack() as undo:
        for owner, name in ((hydra, "hydra"), (store, "repo"), (version, "version_base")):
            undo.callback(setattr, owner, name, getattr(owner, name))
        undo.callback(job.set, "name", job.get("name"))
        undo.callback(GlobalHydra.set_instance, hydra)
        hydra.clear()
        store.repo = {name: store.repo[name] for name in store.repo if name == "hydra" or name.startswith("_")}
        with initialize_config_dir(str(_ROOT / "conf"), version_base="1.3"):
            yield


def _folder(root: Path, group: str) -> Path:
    return root / group if group == "sweeps" else root / "conf" / group


def _override(group: str, choice: str) -> str:
    """Check a choice, and format it as a Hydra override."""
    names = names_in(choice) if group == "sweeps" else [choice]
    for name in names:
        _check_choice(group, name)
    quoted = ",".join(f"'{name}'" for name in names)
    return f"{group}={quoted}" if len(names) == 1 else f"{group}=[{quoted}]"


def _check_choice(group: str, choice: str) -> None:
    """Refuse several choices at once, an unknown choice, and a user's file that clashes with a built-in one."""
    if "," in choice:
        remedies = {
            "model": f"To rank models, run `recsweep compare models=[{choice.strip('[]')}]`",
            "sweeps": f"To combine the files, write sweeps=[{choice}]",
        }
        raise UserError(f"A sweep takes one {group}, not {choice}. {remedies.get(group, 'Run a sweep for each')}.")
    require_choice(group, choice, choices(group))
    bundled = _folder(_ROOT, group) / f"{choice}.yaml"
    local = _folder(Path.cwd(), group) / f"{choice}.yaml"
    if bundled.exists() and local.exists() and bundled.read_bytes() != local.read_bytes():
        raise UserError(f"{local} has the name of the built-in {group}={choice}. Rename the file to use it.")
    if local.exists():
        refuse_hydra_section(local)
