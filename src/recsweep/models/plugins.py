"""Loading a model's class by name. A user's own model is loaded as it is on disk now, and its source is noted."""

import hashlib
import importlib
import pydoc
import sys
import threading
from collections.abc import Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import psutil

from recsweep.errors import first_line
from recsweep.models.base import Model
from recsweep.models.plugin_source import is_ours, loaded_from, source_files
from recsweep.process import local_imports

# By the `_target_` under which study format 1 and its best.yaml files have them: where those classes are now.
MOVED = {"recsweep.models.fm.BayesianFactorisationMachine": "recsweep.models.bfm.BayesianFactorisationMachine"}

_LOADING = threading.Lock()
_loaded: dict[str, tuple[Path, bytes]] = {}  # each module of a user's model, as it was when it was loaded
_digests: WeakKeyDictionary[type, str] = WeakKeyDictionary()


def model_class(target: Any) -> type[Model]:
    if is_ours(str(target)):
        return _locate(MOVED.get(target, target))
    with _LOADING, local_imports():
        if any(_has_changed(module) for module in _loaded.keys() - {"__main__"}):
            _unload({module: path for module, (path, _) in _loaded.items()})
        imported_before = sys.modules.keys() - _loaded.keys()
        kind = _locate(target)
        files = source_files(kind)
        if any(_edited_since_start(files[module]) for module in (imported_before & files.keys()) - {"__main__"}):
            _unload(files)
            kind = _locate(target)
            files = source_files(kind)
        for module, path in files.items():
            _loaded.setdefault(module, (path, _text(path)))
        if not is_ours(kind.__module__):
            _digests[kind] = _digest(kind, files)
        return kind


def model_of_section(section: Any) -> Any:
    """For a field that holds any model: a mapping becomes the model that its `_target_` names."""
    return model_class(section.get("_target_")).model_validate(section) if isinstance(section, dict) else section


def source_digest(*kinds: type[Model]) -> str:
    """Of the code that users' classes were loaded from. Empty for recsweep's own models."""
    return "".join(_digests.get(kind, "") for kind in kinds)


def _locate(target: Any) -> type[Model]:
    importlib.invalidate_caches()
    try:
        found = pydoc.locate(str(target))
    except pydoc.ErrorDuringImport as error:
        raise ValueError(f"model._target_={target} cannot be imported: {first_line(error)}") from error
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise ValueError(
            f"model._target_={target} is no subclass of recsweep.Model. Give MODULE.CLASS, "
            "with the module installed or in the working directory"
        )
    return found


def _digest(kind: type[Model], files: Mapping[str, Path]) -> str:
    sources = [_loaded[module][1] for module in sorted(files)]
    if kind.__module__ not in files:  # defined in a notebook
        kind.model_rebuild()  # or its first use would change it
        sources.append(cloudpickle.dumps(kind))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:10]


def _text(path: Path) -> bytes:
    return path.read_bytes().replace(b"\r\n", b"\n")


def _has_changed(module: str) -> bool:
    """Whether its file was edited, or another of its name would be found now."""
    path, text = _loaded[module]
    spec = None if "." in module else PathFinder.find_spec(module)
    shadowed = spec is not None and spec.origin is not None and Path(spec.origin).absolute() != path
    return shadowed or not path.is_file() or _text(path) != text


def _edited_since_start(path: Path) -> bool:
    """For a module that the user's program imported itself, at a time that is not known."""
    return path.stat().st_mtime > psutil.Process().create_time()


def _unload(files: Mapping[str, Path]) -> None:
    """The compiled copy goes too: Python takes an edit of equal length within one second for no edit."""
    for module in files.keys() - {"__main__"}:
        _loaded.pop(module, None)
        if loaded_from(module) in (files[module], None):
            sys.modules.pop(module, None)
        with suppress(OSError):
            Path(cache_from_source(files[module])).unlink()
