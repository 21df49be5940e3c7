"""Output folders of release 0.1.0, which recorded their settings but neither their files nor their study."""

import json
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

from recsweep.outputs.manifest import RunManifest, StudyReference
from recsweep.serving.saved_model import MODEL_FILES
from recsweep.util.files import METADATA_FOLDER
from recsweep.util.ownership import OwnedFiles

_MARKER = Path(METADATA_FOLDER, "identity.json")
_GUARDED = ("trials.csv", "best.yaml", "summary.json", "claims.json", "report.html", "leaderboard.csv", *MODEL_FILES)


def upgrade_folder(out: Path) -> None:
    """0.1.0 noted a folder's settings, but neither its files nor its study."""
    if not (owner := _former_owner(out)):
        return
    files = OwnedFiles(out, owner.job)
    for name in _written_by_0_1(out):
        files.adopt(name)
    owner.write(out)
    (out / _MARKER).unlink()


def about_studies_of_0_1() -> dict[str, dict[str, str]]:
    """It noted no study's data or folder. Those within three folders of here tell their own."""
    paths = (path for depth in ("*", "*/*", "*/*/*") for path in Path().glob(f"{depth}/summary.json"))
    summaries = {str(path.parent): _read(path) for path in paths if (path.parent / METADATA_FOLDER).is_dir()}
    return {
        summary["study"]: {"data": summary["data"]["name"], "out": folder}
        for folder, summary in summaries.items()
        if "study" in summary
    }


def _former_owner(out: Path) -> RunManifest | None:
    if not (marker := _read(out / _MARKER)):
        return None
    if job := marker.get("the job"):
        found = (
            _former_owner(folder) or RunManifest.read(folder) for folder in sorted(out.iterdir()) if folder.is_dir()
        )
        members = [member for member in found if member and member.sources]
        sources = {name: source for member in members for name, source in member.sources.items()}
        return replace(RunManifest.of_members(job, [member.identity for member in members]), sources=sources)
    summary = _read(out / "summary.json")
    if not summary.keys() >= {"study", "trials"}:
        return RunManifest("sweep", marker)
    uid = _read(out / MODEL_FILES[0]).get("origin", {}).get("study")
    return RunManifest(
        "sweep", marker, summary["study"], {summary["study"]: StudyReference(uid, sum(summary["trials"].values()))}
    )


def _written_by_0_1(out: Path) -> list[str]:
    """It took no folder that had a guarded name. Its other files are known by those that it wrote with them."""
    names = list(_GUARDED)
    if (out / "leaderboard.csv").exists():
        names.append("leaderboard.tex")
    for picture in out.glob("*.png"):
        figure = [f"{picture.stem}.{suffix}" for suffix in ("png", "pdf", "csv", "tex")]
        drawn = (out / "report.html").exists() or (out / picture.stem / picture.name).exists()
        if drawn and all((out / name).exists() for name in figure):
            names += figure
    return names


def _read(path: Path) -> dict[str, Any]:
    with suppress(OSError, ValueError):
        return json.loads(path.read_bytes())
    return {}
