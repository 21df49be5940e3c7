"""Hyperparameter sweeps for recommenders.

The names in `__init__.pyi` are imported on first use, which keeps `--help` quick.
"""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
