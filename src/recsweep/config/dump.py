"""Formatting a configuration for `--cfg job`."""

from collections.abc import Mapping

from recsweep.config.best_yaml import as_yaml
from recsweep.config.interpolation import Tree
from recsweep.config.schema import Config
from recsweep.redaction import public_address, redact
from recsweep.util.settings import ADDRESSES, flatten, set_setting

_ALWAYS = {"model", "optimizer", "data", "split", "search", "seed", "out", "tracking"}


def config_text(configs: Config | Mapping[str, Config]) -> str:
    """Format a configuration as YAML, without passwords. A job of several sweeps gets a section for each."""
    tree = _tree(configs) if isinstance(configs, Config) else {name: _tree(configs[name]) for name in configs}
    return redact(as_yaml(tree))


def _tree(config: Config) -> Tree:
    """Return the settings to show. A searched setting shows its range, and a tied setting its `${...}`."""
    hidden = {"provenance", "ties"} if config.task.weights else {"provenance", "ties", "weights"}
    dumped = config.model_dump(mode="json", exclude_unset=True, exclude=hidden)
    tree = {name: value for name, value in dumped.items() if value not in (None, {}, []) or name in _ALWAYS}
    settings = flatten(tree)
    shown = {name: public_address(settings[name]) for name in ADDRESSES if settings.get(name)}
    for name, value in (shown | config.ties | config.search.space).items():
        if name in settings:
            set_setting(tree, name, value)
    return tree
