"""The configurations of `fit` and `evaluate`: a finished run's `best.yaml`, on other data."""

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

_OF_ONE_SOURCE = {"name", "path", "test_path", "until", "archive", "sources"}
_JUDGING = {"from", "out", *GATES, "search.metric", "search.direction", "search.cutoff"}
_TRAINING = {"data", "split", "split.test", "seed", "workers", "device", "scheduler", "force"}
_TRACKING = {"tracking.uri", "tracking.experiment", f"{TAGS}NAME"}


class FitConfig(NamedTuple):
    """The run's folder, what to train, and whether to replace a model however much the data has changed."""

    source: Path
    config: Config
    force: bool


def fit_config(arguments: Iterable[str]) -> FitConfig:
    """Unless other data is named, it is the run's own, without any test file."""
    given = split_arguments(arguments)
    known = _JUDGING | _TRAINING | _TRACKING | data_keys()
    _refuse_others(given, known, "fit, which trains the tuned settings as they are")
    force = given.pop("force", "false").lower()
    require_choice("force", force, ("true", "false"))
    folder, saved = _saved(given)
    section = saved.pop("data")
    section.pop("test_path", None)
    if given.keys() & {"data", "data.path"}:
        config = one_configuration(saved, {"data": "file"} | given, data=_how_to_read(section))
    else:
        config = one_configuration(saved | {"data": section}, given)
    if config.data.test_path and not (config.must_beat or config.must_match):
        raise UserError(
            "fit takes data.test_path only for must_beat= or must_match=. Add one, or leave it out; "
            "`recsweep evaluate` scores a saved model."
        )
    return FitConfig(folder, config, force == "true")


def evaluate_config(arguments: Iterable[str]) -> tuple[Path, EvaluateConfig]:
    given = split_arguments(arguments)
    if given.get("data") == "file":
        del given["data"]
    known = _JUDGING | data_keys() - {"data.test_path"}
    _refuse_others(given, known, "evaluate")
    folder, saved = _saved(given)
    if "data.path" not in given:
        raise UserError("No rows were named. Give a file with newer ones as data.path=FILE.")
    tree = {"data": {"name": "file", **_how_to_read(saved["data"])}, "search": saved.get("search", {}) | {"space": {}}}
    tree = escape(tree)
    for key, text in given.items():
        override(tree, key, parse_value(key, text))
    with explain_validation_errors(known):
        return folder, EvaluateConfig.model_validate(resolve(tree))


def _refuse_others(given: Iterable[str], known: set[str], command: str) -> None:
    if strays := [key for key in given if not is_known_key(key, known)]:
        raise unknown_setting(strays[0], known - {"data.name"}, f" of {command}")


def _saved(given: dict[str, str]) -> tuple[Path, Tree]:
    """`from` is taken out of `given`."""
    if "from" not in given:
        raise UserError("No run was named. Give its output folder as from=DIR.")
    path = parse_path(given.pop("from"))
    folder = path.parent if path.name in (BEST, "model") and not (path / BEST).exists() else path
    if not (folder / BEST).is_file():
        inner = sorted(folder.glob(f"*/{BEST}"))
        example = f", such as {inner[0].parent}" if inner else ""
        raise UserError(f"{folder} holds no {BEST}. Give the output folder of a finished run{example}.")
    return folder, {"data": {}} | read_best(folder)


def _how_to_read(section: dict[str, Any]) -> dict[str, Any]:
    """The settings that hold for the next file of the same kind."""
    return {name: value for name, value in section.items() if name in DataSettings.model_fields.keys() - _OF_ONE_SOURCE}
