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
    """Give an output folder of 0.1.0 a manifest and a record of its files. Any other folder is left unchanged."""
    if not (manifest := _old_manifest(out)):
        return
    files = OwnedFiles(out, manifest.job)
    for name in _written_by_0_1(out):
        files.adopt(name)
    manifest.write(out)
    (out / _MARKER).unlink()


def study_details_of_0_1() -> dict[str, dict[str, str]]:
    """Find the data name and the output folder of each study, which 0.1.0 did not store with the study.

    They are read from the output folders up to three levels below the working directory.
    """
    paths = (path for depth in ("*", "*/*", "*/*/*") for path in Path().glob(f"{depth}/summary.json"))
    summaries = {str(path.parent): _read(path) for path in paths if (path.parent / METADATA_FOLDER).is_dir()}
    return {
        summary["study"]: {"data": summary["data"]["name"], "out": folder}
        for folder, summary in summaries.items()
        if "study" in summary
    }


def _old_manifest(out: Path) -> RunManifest | None:
    """Build the manifest of a folder that 0.1.0 wrote, or return None for any other folder."""
    if not (marker := _read(out / _MARKER)):
        return None
    if job := marker.get("the job"):
        manifests = (_old_manifest(path) or RunManifest.read(path) for path in sorted(out.iterdir()) if path.is_dir())
        members = [member for member in manifests if member and member.sources]
        sources = {name: source for member in members for name, source in member.sources.items()}
        return replace(RunManifest.of_members(job, [member.identity for member in members]), sources=sources)
    summary = _read(out / "summary.json")
    if not summary.keys() >= {"study", "trials"}:
        return RunManifest("sweep", marker)
    uid = _read(out / MODEL_FILES[0]).get("origin", {}).get("study")
    reference = StudyReference(uid, sum(summary["trials"].values()))
    return RunManifest("sweep", marker, summary["study"], {summary["study"]: reference})


def _written_by_0_1(out: Path) -> list[str]:
    """List the files that 0.1.0 may have written in this folder.

    That release refused a folder that already held a `_GUARDED` name, so those files are recsweep's. Any other file
    is recognised by the files that were always written with it.
    """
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
