"""An output folder. It belongs to one study, and one process at a time writes to it."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict
from pathlib import Path

import yaml

from recsweep.errors import UserError
from recsweep.files import csv_text, lock_file, locked, slug, write_bytes, write_json, write_text
from recsweep.report import sweep_page
from recsweep.report.blocks import write_page
from recsweep.report.claims import Verdict
from recsweep.report.outcome import Outcome
from recsweep.search.identity import Identity, differences

_OURS = ("trials.csv", "best.yaml", "summary.json", "claims.json", "report.html", "model", "leaderboard.csv")


def default_folder(name: str) -> Path:
    return Path("outputs", slug(name)).absolute()


@contextmanager
def owned(out: Path, identity: Identity) -> Iterator[None]:
    """Refuse a folder whose results these would overwrite. A run that fails without results frees it again."""
    marker = out / ".recsweep" / "identity.json"
    busy = f"A sweep is running already with its results in {out}. Wait for it to end, stop it, or choose another out=."
    with locked(lock_file(out, "folder"), busy):
        taken = [name for name in _OURS if (out / name).exists()]
        if marker.exists():
            if changed := differences(json.loads(marker.read_bytes()), identity):
                raise UserError(
                    f"{out} belongs to a sweep with other settings: {changed}. Undo that, or choose another out=."
                )
        elif taken:
            raise UserError(f"{out} already holds {taken[0]}, which no sweep of recsweep's wrote. Choose another out=.")
        write_json(marker, identity)
        try:
            yield
        except UserError:
            if not any((out / name).exists() for name in _OURS):
                marker.unlink()
            raise


def write_outputs(outcome: Outcome, command: str) -> list[Path]:
    """Write all but the model, and return the files."""
    out = outcome.out
    write_text(out / "trials.csv", csv_text(outcome.table))
    best = outcome.config.runnable(outcome.winner.params)
    write_text(out / "best.yaml", yaml.safe_dump(best, sort_keys=False, allow_unicode=True))
    write_page(out / "report.html", sweep_page.title(outcome), sweep_page.sections(outcome, command))
    extras = [*write_figure(out, outcome), *write_claims(out, outcome.verdicts)]
    write_json(out / "summary.json", outcome.summary)
    return [*(out / name for name in ("trials.csv", "best.yaml", "report.html", "summary.json")), *extras]


def write_figure(out: Path, outcome: Outcome) -> list[Path]:
    contents = outcome.figure.files if outcome.figure else {}
    files = {out / f"{slug(outcome.config.name or 'figure')}.{suffix}": content for suffix, content in contents.items()}
    for path, content in files.items():
        write_bytes(path, content)
    return list(files)


def write_claims(out: Path, verdicts: list[Verdict]) -> list[Path]:
    if not verdicts:
        return []
    write_json(out / "claims.json", [asdict(verdict) for verdict in verdicts])
    return [out / "claims.json"]
