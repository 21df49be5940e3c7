"""Hyperparameter sweeps for recommenders. Names are imported on first use, which keeps `--help` quick."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from recsweep.version import __version__

if TYPE_CHECKING:
    from recsweep.api import load, sweep
    from recsweep.errors import UserError
    from recsweep.models.base import Epoch, Model
    from recsweep.models.factors import Factors

__all__ = ["Epoch", "Factors", "Model", "UserError", "__version__", "load", "sweep"]
_HOMES = {
    "load": "api",
    "sweep": "api",
    "UserError": "errors",
    "Epoch": "models.base",
    "Model": "models.base",
    "Factors": "models.factors",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'recsweep' has no attribute {name!r}")
    return getattr(import_module(f"recsweep.{_HOMES[name]}"), name)
