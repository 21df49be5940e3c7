"""The main job: search, refit the winner, test it once, and leave the results."""

from collections.abc import Sequence
from dataclasses import replace

from recsweep.config.schema import Config
from recsweep.data.ratings import Dataset
from recsweep.errors import UserError
from recsweep.progress import step
from recsweep.report.figures import draw
from recsweep.report.grid import cells_of
from recsweep.report.outcome import Outcome
from recsweep.search.identity import identity_of
from recsweep.search.trials import Trial, tally
from recsweep.settings import flatten
from recsweep.tracking.runs import Entry, trial_entry
from recsweep.workflows.folder import claim_folder, default_folder
from recsweep.workflows.inputs import prepare
from recsweep.workflows.outputs import output_names, write_outputs
from recsweep.workflows.owner import Owner, Source
from recsweep.workflows.session import open_session
from recsweep.workflows.upgrade import stored_name
from recsweep.workflows.verdicts import verdicts_of
from recsweep.workflows.winner import settle


def run_sweep(config: Config, data: Dataset, command: str, only_budget: bool = False) -> Outcome:
    """Every step can be repeated, so the same call resumes a sweep that stopped at any point.

    A sweep that is set beside others has `only_budget`: trials that a larger budget left in its study do not count.
    """
    config = config.sized(len(data.ratings))
    inputs = prepare(config, data)
    identity = identity_of(config, data)
    name = stored_name(config, inputs, identity)
    out = config.out or default_folder(name)
    owner = Owner("sweep", identity, name)
    with (
        claim_folder(out, owner, output_names(config), config.storage) as files,
        open_session(config, inputs, command, name) as session,
    ):
        study, tracker = session.study, session.tracker
        trials = session.search(only_budget)
        partial = len(trials) < len(study.trials)
        replace(owner, sources={name: Source(study.uid, len(trials))}).write(out)
        winner, assessment = settle(session, trials, files)
        verdicts = verdicts_of(session, trials, command)
        model = replace(trial_entry(winner, config, data.digest), name=f"trial-{winner.number}")
        model_uri = tracker.log_model(out, model, latest=not partial)
        with step("Writing the results"):
            outcome = Outcome(
                config=config,
                study=name,
                uid=study.uid,
                experiment_id=tracker.experiment_id,
                model_uri=model_uri,
                out=out,
                data={"name": data.name, **data.counts, "hash": data.digest},
                trials=trials,
                partial=partial,
                winner=winner,
                assessment=assessment,
                stopped=_why_it_stopped(config, trials),
                seconds=trials[-1].elapsed if partial else study.seconds,
                verdicts=verdicts,
                figure=draw(config.figure, cells_of(config, trials), config.metric) if config.figure else None,
            )
            written = write_outputs(files, outcome, command)
        if not partial:  # the parent run shows the whole study
            tracker.set_results(_result_entry(outcome, command), written)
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


def _why_it_stopped(config: Config, trials: Sequence[Trial]) -> str:
    if len(trials) < config.budget:
        return f"its {config.search.timeout:g} seconds were up"
    return "every configuration was tried" if len(trials) >= config.space.size else "its trials were used up"


def _result_entry(outcome: Outcome, command: str) -> Entry:
    """A longer search logs its scores at a later step, which is the one that MLflow shows."""
    found = outcome.assessment
    scores = {
        "validation": outcome.winner.scores,
        "test": found.test or {},
        "baseline": found.baselines,
        "trials": tally(outcome.trials),
    }
    metrics = {name.replace(".", "_"): {len(outcome.trials): value} for name, value in flatten(scores).items()}
    config, params = outcome.config, outcome.winner.params
    settings = config.defaults | config.settings(params) | params
    tags = {
        "best": {name: settings[name] for name in config.varying},
        "best_trial": outcome.winner.number,
        "model_uri": outcome.model_uri or "",
        "out": outcome.out,
        "command": command,
        "code_version": config.code_version,
    }
    return Entry(tags=flatten(tags), metrics=metrics)
