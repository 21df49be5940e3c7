"""The command that shows past sweeps."""

import os
from collections.abc import Sequence

from recsweep.addresses import remember
from recsweep.config.interpolation import resolved_texts
from recsweep.config.overrides import split_arguments, unknown, unquote


def list_sweeps(arguments: Sequence[str], _: str) -> None:
    given = split_arguments(arguments)
    if strays := [key for key in given if key != "storage"]:
        raise unknown(strays[0], ["storage"], " of list")
    from recsweep.workflows.history import past_sweeps

    address = resolved_texts({"storage": unquote(given.get("storage", ""))})["storage"] or os.getenv("RECSWEEP_STORAGE")
    table = past_sweeps(address and remember(address))
    print(table.text() if table else "No sweep is stored. Run this where the sweeps ran, or give their storage=.")
