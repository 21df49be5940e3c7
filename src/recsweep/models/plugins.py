"""Loading a model's class or a metric by name. A user's own is loaded as it is on disk now, and its source is noted."""

import hashlib
import importlib
import inspect
import pydoc
import sys
import threading
from collections.abc import Callable, Mapping
from contextlib import suppress
from importlib.machinery import PathFinder
from importlib.util import cache_from_source
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle
import psutil

from recsweep.errors import UserError, first_line
from recsweep.models.base import Model
from recsweep.models.plugin_source import is_builtin, loaded_from, source_files
from recsweep.util.process import local_imports

# By the `_target_` under which study format 1 and its best.yaml files have them: where those classes are now.
MOVED_CLASSES = {"recsweep.models.fm.BayesianFactorisationMachine": "recsweep.models.bfm.BayesianFactorisationMachine"}

_WHERE = "with the module installed or in the working directory"
_LOADING = threading.Lock()
_loaded: dict[str, tuple[Path, bytes]] = {}  # each module of a user's code, as it was when it was loaded
_digests: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def model_class(target: Any) -> type[Model]:
    found = load(str(target), "model._target_")
    if not (isinstance(found, type) and issubclass(found, Model)):
        raise UserError(f"model._target_={target} is no subclass of recsweep.Model. Give MODULE.CLASS, {_WHERE}.")
    return found


def metric_function(path: str) -> Callable[..., Any]:
    found = load(path, "search.metric")
    if not inspect.isfunction(found):
        raise UserError(f"search.metric={path} is no function. Give MODULE.FUNCTION, {_WHERE}.")
    return found


def load(path: str, setting: str) -> object:
    """The class or function at this import path, or else None."""
    if is_builtin(path):
        return _locate(MOVED_CLASSES.get(path, path), setting)
    with _LOADING, local_imports():
        if any(_has_changed(module) for module in _loaded.keys() - {"__main__"}):
            _unload({module: file for module, (file, _) in _loaded.items()})
        imported_before = sys.modules.keys() - _loaded.keys()
        code = _locate(path, setting)
        files = source_files(code)
        if any(_edited_since_start(files[module]) for module in (imported_before & files.keys()) - {"__main__"}):
            _unload(files)
            code = _locate(path, setting)
            files = source_files(code)
        for module, file in files.items():
            _loaded.setdefault(module, (file, _text(file)))
        if code and not is_builtin(code.__module__):
            _digests[code] = _digest(code, files)
        return code


def model_of_section(section: Any) -> Any:
    """For a field that holds any model: a mapping becomes the model that its `_target_` names."""
    return model_class(section.get("_target_")).model_validate(section) if isinstance(section, dict) else section


def source_digest(*codes: object) -> str:
    """Of the source that users' classes and functions were loaded from. Empty for recsweep's own."""
    return "".join(_digests.get(code, "") for code in codes)


def _locate(path: str, setting: str) -> Any:
    importlib.invalidate_caches()
    try:
        found = pydoc.locate(path)
    except pydoc.ErrorDuringImport as error:
        raise UserError(f"{setting}={path} cannot be imported: {first_line(error).rstrip('.')}.") from error
    return found if inspect.isclass(found) or inspect.isfunction(found) else None


def _digest(code: Any, files: Mapping[str, Path]) -> str:
    sources = [_loaded[module][1] for module in sorted(files)]
    if code.__module__ not in files:  # defined in a notebook, or a library's function, which is pickled by name
        if isinstance(code, type) and issubclass(code, Model):
            code.model_rebuild()  # or its first use would change it
        sources.append(cloudpickle.dumps(code))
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
