"""Errors for the Hydra options that recsweep does not support. Each error names recsweep's equivalent."""

import re
from collections.abc import Sequence
from pathlib import Path

from recsweep.errors import UserError

_EQUIVALENTS = {
    r"hydra\.(run|sweep)\.(sub)?dir|hydra\.output_subdir": "Give the folder of results as out=DIR",
    r"hydra\.sweeper\.n_trials": "Give the budget as search.trials=N",
    r"hydra\.(sweeper|launcher)\.n_jobs": "Give workers=N",
    r"hydra\.sweeper\.(params|search_space).*": "Give each range to its setting, as in 'model.k=range(8,65)'",
    r"hydra[./]sweeper[./]sampler.*": "Give search.sampler=tpe, random or grid, and seed=N",
    r"hydra\.sweeper\.storage": "Give storage=URL",
    r"hydra\.sweeper\.direction": "The metric sets the direction. For a custom metric, give search.direction",
    r"hydra\.(sweeper\.study_name|job\.name)": "Give study=NAME",
    r"hydra[./](sweeper|mode).*": "Every sweep is a search by Optuna: leave it out",
    r"hydra[./]launcher.*": "Give workers=N, or for several machines scheduler=ADDRESS",
    r"hydra\.job\.chdir": "recsweep never changes directory: leave it out",
    r"hydra[./](verbose|\w+_logging).*": "Set RECSWEEP_DEBUG=1 for logs",
    r"hydra\.searchpath|--config-(dir|path)|-c[dp]": "conf/ and sweeps/ in the working directory are searched",
    r"experiment|--config-name|-cn": "Save the file as sweeps/NAME.yaml, and give sweeps=NAME or sweeps=[A,B]",
    r"--info|-i|--package|-p|--hydra-help": "--cfg job prints the whole config, and --help the choices",
    r"hydra([./].*)?": "Use out=, search.* and workers= in place of Hydra's folders, sweeper and launcher",
}
_IN_A_FILE = re.compile(rb"^hydra\s*:|^\s*-\s*(override\s+)?/?hydra/", re.MULTILINE)


def refuse_hydra_key(key: str) -> None:
    """Raise UserError if `key`, the part of an argument before any `=`, is an unsupported Hydra option."""
    for pattern, remedy in _EQUIVALENTS.items():
        if re.fullmatch(pattern, key.lstrip("+~")):
            raise UserError(f"{key} is a Hydra option that recsweep does not support. {remedy}.")


def refuse_hydra_section(path: Path) -> None:
    """Raise UserError if a YAML file configures Hydra itself, which composing would silently ignore."""
    if _IN_A_FILE.search(path.read_bytes()):
        raise UserError(
            f"{path} configures hydra, which recsweep would ignore. Remove that, and use out, search and workers "
            "in place of Hydra's folders, sweeper and launcher."
        )


def split_cfg_flag(arguments: Sequence[str]) -> tuple[list[str], bool]:
    """Return the arguments without `--cfg job`, and whether that flag was given.

    `--resolve` and `--run` are dropped too. The printed configuration is always resolved.
    """
    rest = []
    show_config = False
    words = iter(arguments)
    for word in words:
        flag, _, value = word.partition("=")
        if flag in ("--cfg", "-c"):
            if (value or next(words, "")) != "job":
                raise UserError("recsweep has no Hydra settings to show. Write --cfg job.")
            show_config = True
        elif word not in ("--resolve", "--run", "-r"):
            rest.append(word)
    return rest, show_config
