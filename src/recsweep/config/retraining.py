"""The configurations of `fit` and `evaluate`, which apply a finished run's `best.yaml` to other data."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

from recsweep.config.best_yaml import BEST, read_best
from recsweep.config.compose import TAGS, data_keys, is_known_key, one_configuration, override, parse_path
from recsweep.config.gate import GATES
from recsweep.config.interpolation import Tree, escape, resolve
from recsweep.config.overrides import explain_validation_errors, parse_value, split_arguments, unknown_setting
from recsweep.config.schema import Config, EvaluateConfig
from recsweep.errors import UserError, require_choice
from recsweep.ingest.settings import DataSettings

_SOURCE_SPECIFIC = {"name", "path", "test_path", "validation_path", "until", "archive", "sources"}
_FOR_TRAINING = {"data.test_path", "data.validation_path", "data.min_per_user", "data.min_per_item", "data.ties"}
_EVALUATION = {"from", "out", *GATES, "search.metric", "search.direction", "search.cutoff"}
_TRAINING = {"data", "split", "split.test", "seed", "workers", "device", "scheduler", "force"}
_TRACKING = {"tracking.uri", "tracking.experiment", f"{TAGS}NAME"}


class FitConfig(NamedTuple):
    """The configuration of `fit`.

    Attributes:
        source: The output folder of the run that tuned the model.
        config: What to train, and on which data.
        force: Whether to replace an existing model however much the data has changed.
    """

    source: Path
    config: Config
    force: bool


def fit_config(arguments: Iterable[str]) -> FitConfig:
    """Compose the configuration of `fit`. The default data is the run's, without any test file."""
    overrides = split_arguments(arguments)
    known = _EVALUATION | _TRAINING | _TRACKING | data_keys()
    _refuse_unknown(overrides, known, "fit, which trains the tuned settings as they are")
    force = overrides.pop("force", "false").lower()
    require_choice("force", force, ("true", "false"))
    folder, saved = _read_run(overrides)
    section = saved.pop("data")
    section.pop("test_path", None)
    if overrides.keys() & {"data", "data.path"}:
        config = one_configuration(saved, {"data": "file"} | overrides, data=_reading_settings(section))
    else:
        config = one_configuration(saved | {"data": section}, overrides)
    if config.data.test_path and not (config.must_beat or config.must_match):
        raise UserError(
            "fit takes data.test_path only for must_beat= or must_match=. Add one, or leave it out; "
            "`recsweep evaluate` scores a saved model."
        )
    return FitConfig(folder, config, force == "true")


def evaluate_config(arguments: Iterable[str]) -> tuple[Path, EvaluateConfig]:
    """Compose the configuration of `evaluate`, and return it after the run's folder."""
    overrides = split_arguments(arguments)
    if overrides.get("data") == "file":
        del overrides["data"]
    known = _EVALUATION | data_keys() - _FOR_TRAINING
    _refuse_unknown(overrides, known, "evaluate")
    folder, saved = _read_run(overrides)
    if "data.path" not in overrides:
        raise UserError("No data was named. Give a file of newer interactions as data.path=FILE.")
    data = {"name": "file", **_reading_settings(saved["data"])}
    tree = escape({"data": data, "search": saved.get("search", {}) | {"space": {}}})
    for key, text in overrides.items():
        override(tree, key, parse_value(key, text))
    with explain_validation_errors(known):
        return folder, EvaluateConfig.model_validate(resolve(tree))


def _refuse_unknown(overrides: Iterable[str], known: set[str], command: str) -> None:
    if unknown := [key for key in overrides if not is_known_key(key, known)]:
        raise unknown_setting(unknown[0], known - {"data.name"}, f" of {command}")


def _read_run(overrides: dict[str, str]) -> tuple[Path, Tree]:
    """Remove `from` from the overrides, and return the folder that it names and the contents of its `best.yaml`."""
    if "from" not in overrides:
        raise UserError("No run was named. Give its output folder as from=DIR.")
    path = parse_path(overrides.pop("from"))
    folder = path.parent if path.name in (BEST, "model") and not (path / BEST).exists() else path
    if not (folder / BEST).is_file():
        inner = sorted(folder.glob(f"*/{BEST}"))
        example = f", such as {inner[0].parent}" if inner else ""
        raise UserError(f"{folder} holds no {BEST}. Give the output folder of a finished run{example}.")
    return folder, {"data": {}} | read_best(folder)


def _reading_settings(section: dict[str, Any]) -> dict[str, Any]:
    """Return the `data` settings that say how to read a file, without those that belong to one particular source."""
    return {key: value for key, value in section.items() if key in DataSettings.model_fields.keys() - _SOURCE_SPECIFIC}
