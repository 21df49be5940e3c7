"""The waits around the work: compiling the kernels, showing a finished sweep, and one user's list."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.common import RELEASE, ROOT, Row, beside, child, race, released


def run(overrides: list[str]) -> Iterator[Row]:
    sweep = ["-m", "recsweep", "sweep", "out=run", *overrides]
    recommend = ["-m", "recsweep", "recommend", "from=run", "user=196"]
    with tempfile.TemporaryDirectory() as name, released() as release:
        homes = {ROOT: Path(name, "ours"), release: Path(name, "release")}
        for root, folder in homes.items():
            child(sweep, folder, root)

        cold, warm = race([partial(_anew, sweep, compiled) for compiled in (False, True)], 3, warm_up=False)
        work = "The default sweep with no compiled kernels, over the same with them"
        yield Row(work, beside("without", cold, "with", warm), cold / warm, 1.2, False)

        waits = [("Showing a finished sweep", sweep, 3), ("`recommend` for one user", recommend, 2)]
        for work, command, target in waits:
            ours, before = race([partial(child, command, folder, root) for root, folder in homes.items()], 7)
            yield Row(f"{work}, against {RELEASE}", beside("ours", ours, RELEASE, before), before / ours, target, True)


def _anew(sweep: list[str], compiled: bool) -> None:
    with tempfile.TemporaryDirectory() as folder:
        child(sweep, Path(folder), **({} if compiled else {"NUMBA_CACHE_DIR": str(Path(folder, "kernels"))}))
