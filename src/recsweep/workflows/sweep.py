"""The main job: search, refit the winner, test it once, and leave the results."""

import tempfile
from pathlib import Path

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.errors import UserError
from recsweep.progress import note, step
from recsweep.report.figures import draw
from recsweep.report.grid import cells_of
from recsweep.report.outcome import Outcome
from recsweep.search.identity import identity_of, study_name
from recsweep.search.trials import tally
from recsweep.settings import flatten
from recsweep.tracking.packaging import save_pyfunc
from recsweep.tracking.runs import Entry
from recsweep.tracking.tracker import Tracker
from recsweep.workflows.folder import default_folder, owned, write_outputs
from recsweep.workflows.inputs import prepare
from recsweep.workflows.session import open_session
from recsweep.workflows.verdicts import verdicts_of
from recsweep.workflows.winner import settle


def run_sweep(config: Config, data: Dataset, command: str) -> Outcome:
    """Every step can be repeated, so the same call resumes a sweep that stopped at any point."""
    config = config.sized(len(data.ratings))
    inputs, identity = prepare(config, data), identity_of(config, data)
    name = study_name(config, data, identity)
    out = config.out or default_folder(name)
    with owned(out, identity), open_session(config, inputs, command) as session:
        study, stopped = session.study, session.search()
        session.require_winner()
        winner, assessment = settle(session, out / "model")
        verdicts = verdicts_of(session, command)
        with step("Writing the results"):
            figure = draw(config.figure, cells_of(config, study.trials), config.metric) if config.figure else None
            outcome = Outcome(
                config=config,
                study=name,
                uid=study.uid,
                experiment_id=session.tracker.experiment_id,
                out=out,
                data={"name": data.name, **data.counts, "hash": data.digest},
                trials=study.trials,
                winner=winner,
                assessment=assessment,
                stopped=stopped,
                seconds=study.seconds,
                verdicts=verdicts,
                figure=figure,
            )
            _log(session.tracker, outcome, write_outputs(outcome, command))
    return outcome


def require_gain(outcome: Outcome) -> None:
    """Fail unless the winner beats the baseline named by `must_beat`."""
    metric, found = outcome.config.metric, outcome.assessment
    if baseline := outcome.config.must_beat:
        own, other = ((found.test or outcome.winner.scores)[metric.name], found.baselines[baseline][metric.name])
        if metric.sign * own >= metric.sign * other:
            raise UserError(
                f"The winner's {metric.label} is {own:.4f}, and must_beat={baseline} has {other:.4f}. "
                f"See {outcome.out / 'report.html'}, or drop the check with must_beat=null."
            )


def _log(tracker: Tracker, outcome: Outcome, files: list[Path]) -> None:
    """A longer search logs its scores at a later step, which is the one that MLflow shows."""
    found = outcome.assessment
    scores = {
        "validation": outcome.winner.scores,
        "test": found.test or {},
        "baseline": found.baselines,
        "trials": tally(outcome.trials),
    }
    metrics = {name.replace(".", "_"): {len(outcome.trials): value} for name, value in flatten(scores).items()}
    tags = flatten({"best": outcome.winner.params, "best_trial": outcome.winner.number, "out": outcome.out})
    with tempfile.TemporaryDirectory() as folder:
        save_pyfunc(outcome.out / "model", Path(folder, "model"))
        tracker.end(
            Entry(tags=tags, metrics=metrics), {"model": Path(folder, "model")} | {path.name: path for path in files}
        )
    if tracker.experiment_id is None:
        note("MLflow is behind. Run the same command again to bring it up to date; nothing is trained twice.")
