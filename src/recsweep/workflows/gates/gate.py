"""The gates `must_beat` and `must_match`, which compare a model with a baseline or with another saved model.

`must_beat` fails the command unless the model scores better than the reference. `must_match` fails it only if the model
is significantly worse.
"""

import math
from collections.abc import Callable
from functools import cache

import numpy as np

from recsweep.config.gate import GateSetting, gate_settings
from recsweep.config.schema import Config, EvaluateConfig
from recsweep.data import Dataset
from recsweep.errors import UserError
from recsweep.evaluation.intervals import PairedComparison
from recsweep.report.result import ModelScores, SweepResult, lead_over
from recsweep.report.scores import lead_sentence
from recsweep.serving.saved_model import SavedModel, has_saved_model
from recsweep.splitting.apply import split_of
from recsweep.tasks import Task
from recsweep.tasks.list_metrics import MIN_USERS
from recsweep.util.arrays import Mask
from recsweep.util.progress import note, step
from recsweep.util.text import plural
from recsweep.workflows.gates.reference_model import ModelComparison
from recsweep.workflows.steps.final_model import TunedModel
from recsweep.workflows.steps.held_out import TestRows, is_not_new
from recsweep.workflows.steps.inputs import prepare

SweepGate = Callable[[SweepResult], None]
_ROUNDING = 1e-9  # a smaller relative difference is a tie: it can come from the order of a sum


class TooFewRows(UserError):
    """The error for a gate that has too few rows to compare the models on."""


class Gate:
    """One gate. `saved` is the reference model if the gate names a run's folder, and None for a baseline."""

    def __init__(self, condition: GateSetting, comparison: ModelComparison, follows_time: bool) -> None:
        self.condition = condition
        self.saved = SavedModel.load(condition.folder) if condition.folder else None
        self._comparison = comparison
        self._follows_time = follows_time

    def usable_rows(self, data: Dataset, chosen: Mask) -> Mask:
        """Narrow the `chosen` rows to those that are new to the reference model. Raise TooFewRows if there are none."""
        if not self.saved:
            return chosen
        by_time = self._follows_time or self.saved.follows_time
        usable = chosen & ~is_not_new(self.saved, data, self._comparison.task.list_options.keeps_seen, by_time)
        if not usable.any():
            raise TooFewRows(
                f"{self.condition} was trained on every test row of {data.name}, or on later ones. "
                "Give rows that are newer than both models."
            )
        return usable

    def require(self, model: SavedModel, data: Dataset, chosen: TestRows) -> None:
        """Raise UserError unless the model passes on the `chosen` rows, which it did not train on."""
        usable = self.usable_rows(data, chosen.scored | chosen.history)
        with step(f"Scoring {self.condition}"):
            reference = self.saved or self._comparison.baseline(self.condition.target, model)
            evaluation, reference_evaluation, metric = self._comparison.score(
                model, reference, data, chosen._replace(scored=chosen.scored & usable), chosen.history & usable
            )
            users = len(np.unique(evaluation.users))
            if not evaluation.has_enough_users or (users < MIN_USERS and not self.condition.needs_a_lead):
                raise TooFewRows(
                    f"{self.condition} cannot be judged: the rows that neither model trained on cover "
                    f"{plural(users, 'user')}, and at least {MIN_USERS} are needed. Give more new rows."
                )
            lead = PairedComparison.between(evaluation, reference_evaluation, metric)
        basis = f"{plural(users, 'user')}' rows" if evaluation.items is None else plural(len(evaluation), "row")
        self._judge(lead, f", on {basis} that neither model trained on")

    def check_scores(self, scored: ModelScores) -> bool:
        """Judge the gate from existing scores, and raise UserError if the model fails.

        Return False if those scores cannot decide the gate. The caller must then use `require`.
        """
        is_scored = not self.condition.folder and self.condition.target in scored.task.baseline_labels
        lead = lead_over([scored], self.condition.target) if is_scored else None
        if not lead or (lead.interval.low is None and not self.condition.needs_a_lead):
            return False
        self._judge(lead)
        return True

    def _judge(self, lead: PairedComparison, basis: str = "") -> None:
        """Report the model's lead over the reference: as a note if the gate passes, and as a UserError if it fails."""
        scores = f"{lead.metric.label} is {lead.own:.4f} for the model and {lead.other:.4f} for the reference{basis}"
        if math.isnan(lead.own + lead.other) or (lead.metric.maximise and lead.own == lead.other == 0):
            remedy = "Check that the rows have known ids, and include clicks or positive ratings"
            raise UserError(f"{self.condition} cannot be judged: {scores}. {remedy}.")
        tie = _ROUNDING * abs(lead.other)
        high = lead.interval.high
        if not (lead.interval.estimate > tie if self.condition.needs_a_lead else high is not None and high >= -tie):
            remedy = "Keep the reference model" if self.condition.folder else "Check the data or tune again"
            raise UserError(
                f"{self.condition} fails: {scores}. {lead_sentence(lead)} {remedy}, or drop the check with "
                f"{self.condition.setting}=null."
            )
        note(f"{self.condition} passes: {scores}. {lead_sentence(lead)}")


def gates_of(settings: Config | EvaluateConfig, task: Task, follows_time: bool) -> list[Gate]:
    """Return the gates that the settings ask for.

    A `must_match` on the command's own output folder is skipped while that folder has no model.
    """
    comparison = ModelComparison(task, task.metric(settings.search.metric), settings.data)
    gates = []
    for condition in gate_settings(settings, task):
        if condition.folder and condition.may_be_empty and not has_saved_model(condition.folder):
            note(f"{condition} passes, as that folder has no model yet.")
        else:
            gates.append(Gate(condition, comparison, follows_time))
    return gates


def sweep_gate(config: Config, data: Dataset) -> SweepGate:
    """Return a function that checks a sweep's result against every gate.

    Call this before the search, so that a reference model with no usable test rows is rejected early.
    """
    gates = gates_of(config, config.task, config.splitter.follows_time)
    for gate in gates:
        if gate.condition.folder:
            gate.usable_rows(data.with_test_rows(), _test_rows(config, data).scored)

    def require(result: SweepResult) -> None:
        tested_model = cache(lambda: _tested_model(result, data))
        for gate in gates:
            if not gate.check_scores(result.scored):
                gate.require(tested_model(), data.with_test_rows(), _test_rows(result.config, data))

    return require


def check_gates_from_scores(result: SweepResult) -> None:
    """Check the gates from a sweep's existing scores alone, for sweeps that may have no test set."""
    for gate in gates_of(result.config, result.plan.task, result.config.splitter.follows_time):
        if not gate.check_scores(result.scored):
            raise UserError(f"{gate.condition} cannot be judged on {result.title}. Give more data, or leave it out.")


def _tested_model(result: SweepResult, data: Dataset) -> SavedModel:
    """Retrain the model that was tested. The saved model cannot be used, because it was trained on the test set."""
    inputs = prepare(result.config, data)
    tuned = TunedModel.of_trial(inputs, result.winner, result.ranker)
    with step("Refitting the tested model"), inputs.workers.start(inputs.folds, result.uid) as submit:
        return tuned.train(submit, data, inputs.folds, result.config.split.tested_fold)


def _test_rows(config: Config, data: Dataset) -> TestRows:
    """Mark the test set's rows, and the history rows that go with them, in `data.with_test_rows()`."""
    split = split_of(data, config.splitter, config.seed)
    rows = np.arange(data.counts["ratings"])
    return TestRows(np.isin(rows, split.test) | (rows >= len(data.interactions)), np.isin(rows, split.test_history))
