"""Composing the YAML files of the config groups with Hydra: ours, and those in the working directory."""

import warnings
from collections.abc import Iterator, Mapping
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

from recsweep.addresses import scrub
from recsweep.errors import UserError, require_choice

GROUPS = ("model", "optimizer", "data", "split", "sweeps")

_PACKAGE = Path(__file__).parents[1]
_ROOT = _PACKAGE / "bundled" if (_PACKAGE / "bundled").exists() else _PACKAGE.parents[1]  # a wheel, or a checkout


def choices(group: str) -> list[str]:
    return sorted({path.stem for root in (_ROOT, Path.cwd()) for path in _folder(root, group).glob("*.yaml")})


def compose_groups(chosen: Mapping[str, str]) -> dict[str, Any]:
    """The plain tree of these choices, with interpolations resolved."""
    for group, choice in chosen.items():
        _check_choice(group, choice)
    folders = [folder for folder in (_ROOT, Path.cwd() / "conf", Path.cwd()) if folder.is_dir()]
    search_path = ",".join(QuotedString(f"file://{folder}", Quote.single).with_quotes() for folder in folders)
    overrides = [f"{group}='{choice}'" for group, choice in chosen.items()]
    try:
        with warnings.catch_warnings(action="ignore"), _own_hydra():
            config = compose("config", [f"hydra.searchpath=[{search_path}]", *overrides])
        return cast(dict[str, Any], OmegaConf.to_container(config, resolve=True))
    except (HydraException, OmegaConfBaseException, yaml.YAMLError) as error:
        reason = " ".join(scrub(str(error)).split())[:400]
        raise UserError(f"The YAML files of {' '.join(overrides)} do not compose: {reason}") from error


@contextmanager
def _own_hydra() -> Iterator[None]:
    """Hydra's state is global, and the caller may be a Hydra app. Its state is set aside, schemas included."""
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


def _check_choice(group: str, choice: str) -> None:
    if "," in choice:
        remedy = f"To rank models, run `recsweep compare models=[{choice}]`" if group == "model" else "Run one each"
        raise UserError(f"A sweep takes one {group}, not {choice}. {remedy}.")
    require_choice(group, choice, choices(group))
    ours = _folder(_ROOT, group) / f"{choice}.yaml"
    theirs = _folder(Path.cwd(), group) / f"{choice}.yaml"
    if ours.exists() and theirs.exists() and ours.read_bytes() != theirs.read_bytes():
        raise UserError(f"{theirs} has the name of recsweep's own {group}={choice}. Rename the file to use it.")
