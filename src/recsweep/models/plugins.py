"""Loading a model's class or a metric by its import path. A plug-in's source is hashed, as it identifies its study."""

import hashlib
import importlib
import inspect
import pydoc
import threading
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

import cloudpickle

from recsweep.errors import UserError, first_line
from recsweep.migrations.class_paths import MOVED_CLASSES
from recsweep.models.base import Model
from recsweep.models.plugin_source import is_builtin, running_source, source_files
from recsweep.util.process import local_imports

_WHERE = "with the module installed or in the working directory"
_LOADING = threading.Lock()
_digests: WeakKeyDictionary[Any, str] = WeakKeyDictionary()


def model_class(target: Any) -> type[Model]:
    """Import the model class that `model._target_` names."""
    code = load(str(target), "model._target_")
    if not (isinstance(code, type) and issubclass(code, Model)):
        raise UserError(f"model._target_={target} is not a subclass of recsweep.Model. Give MODULE.CLASS, {_WHERE}.")
    return code


def metric_function(path: str) -> Callable[..., Any]:
    """Import the custom metric that `search.metric` names."""
    code = load(path, "search.metric")
    if not inspect.isfunction(code):
        raise UserError(f"search.metric={path} is not a function. Give MODULE.FUNCTION, {_WHERE}.")
    return code


def load(path: str, setting: str) -> object:
    """Import the class or function at this path, or return None. A plug-in's source is hashed for `source_digest`."""
    if is_builtin(path):
        return _locate(MOVED_CLASSES.get(path, path), setting)
    with _LOADING, local_imports():
        code = _locate(path, setting)
        if code and not is_builtin(code.__module__):
            _digests[code] = _digest(code, source_files(code))
        return code


def model_of_section(section: Any) -> Any:
    """Turn a configuration section into the model that its `_target_` names. Any other value is left unchanged."""
    return model_class(section.get("_target_")).model_validate(section) if isinstance(section, dict) else section


def source_digest(*codes: object) -> str:
    """Return a digest of the source that these plug-ins were loaded from. It is empty for built-in code."""
    return "".join(_digests.get(code, "") for code in codes)


def _locate(path: str, setting: str) -> Any:
    importlib.invalidate_caches()
    try:
        code = pydoc.locate(path)
    except pydoc.ErrorDuringImport as error:
        raise UserError(f"{setting}={path} cannot be imported: {first_line(error).rstrip('.')}.") from error
    return code if inspect.isclass(code) or inspect.isfunction(code) else None


def _digest(code: Any, files: Mapping[str, Path]) -> str:
    sources = [running_source(module, files[module]) for module in sorted(files)]
    if code.__module__ not in files:  # defined in a notebook, or a library's function, which is pickled by name
        if isinstance(code, type) and issubclass(code, Model):
            code.model_rebuild()  # otherwise the class's first use would change its pickle
        sources.append(cloudpickle.dumps(code))
    return hashlib.sha256(b"\0".join(sources)).hexdigest()[:10]
