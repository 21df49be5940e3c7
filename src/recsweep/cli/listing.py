"""The `list` command."""

import os
from collections.abc import Sequence

from recsweep.config.interpolation import resolve_texts
from recsweep.config.overrides import split_arguments, unknown_setting, unquote
from recsweep.redaction import remember_secrets


def list_sweeps(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep list`: print a table of the sweeps in the Optuna storage."""
    options = split_arguments(arguments)
    if unknown := [key for key in options if key != "storage"]:
        raise unknown_setting(unknown[0], ["storage"], " of list")
    from recsweep.workflows.list_sweeps import past_sweeps

    storage = resolve_texts({"storage": unquote(options.get("storage", ""))})["storage"]
    address = storage or os.getenv("RECSWEEP_STORAGE")
    table = past_sweeps(address and remember_secrets(address))
    print(table.text() if table else "No sweep is stored. Run this where the sweeps ran, or give their storage=.")
