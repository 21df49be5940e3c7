"""A sweep's console output and the sections of its `report.html`."""

from recsweep.evaluation.test_scores import HEAVY_FROM
from recsweep.paper import verdict_text
from recsweep.paper.findings import findings_section
from recsweep.rendering.blocks import Block, Sections, Table, as_text
from recsweep.report import next_steps, plots, ranges, scores, tables
from recsweep.report.events import EVENT_WORTH, event_worth
from recsweep.report.result import SweepResult
from recsweep.util.text import format_params, format_value

_SEGMENTS = (
    "Cold-start (cold) users and items have no training interactions. "
    f"Light users have fewer than {HEAVY_FROM}, and heavy users have at least {HEAVY_FROM}."
)


def data_sentence(result: SweepResult) -> str:
    """Describe the data set's size and how it was split."""
    data = result.data
    return (
        f"{data['name']} has {data['ratings']:,} {result.noun} by {data['users']:,} users of {data['items']:,} items. "
        f"{split_sentence(result)}"
    )


def split_sentence(result: SweepResult) -> str:
    """Describe the split, with its dates if it is a cut in time."""
    dates = "; ".join(f"{part} from {period}" for part, period in result.split.dates.items())
    return f"The split is {result.config.splitter.description}.{dates and f' Its periods are: {dates}.'}"


def terminal_text(result: SweepResult) -> str:
    """Return the text that is printed when a sweep ends."""
    blocks = [
        split_sentence(result),
        tables.best_trials(result.plan, result.trials),
        *event_worth([result]),
        *scores.of_sweep(result),
        scores.cold_segments(result.scored),
        tables.ending(result),
        tables.failures(result.trials, 3),
        scores.against_baseline([result.scored]),
        *verdict_text.evidence(result.verdicts),
        *verdict_text.answer(result.verdicts),
        next_steps.edge_advice(result),
    ]
    return as_text(blocks)


def answer(result: SweepResult) -> list[str]:
    """Return the sentences that open the report: any verdicts, the baseline comparison and the best trial."""
    winner = result.winner
    best = f"The best trial is number {winner.number}: {format_params(winner.params)}." if winner.params else ""
    return [*verdict_text.answer(result.verdicts), scores.against_baseline([result.scored]), best]


def sections(result: SweepResult, command: str) -> Sections:
    """Return the sections of the report. `command` is the command that ran the sweep."""
    segments = scores.segments(result.scored)
    best_trials = tables.best_trials(result.plan, result.trials, 10)
    return {
        **findings_section(result.findings),
        "How claims are judged": verdict_text.METHOD if result.verdicts else [],
        "The best model": [
            data_sentence(result),
            *scores.of_sweep(result),
            *_settings(result),
            next_steps.at_the_edge(result),
        ],
        EVENT_WORTH: event_worth([result]),
        "The search": [tables.ending(result), plots.history(result), best_trials],
        "Failed trials": [tables.failures(result.trials, 20)],
        "Hyperparameter importance": [plots.importance(result), plots.slices(result)],
        "Learning curves": [plots.curves(result)],
        "Scores by segment": [segments, _SEGMENTS] if segments else [],
        **next_steps.section(next_steps.after_sweep(result), command),
    }


def _settings(result: SweepResult) -> list[Block | None]:
    """Describe the best trial's hyperparameters with their search ranges, and then the fixed settings."""
    plan = result.plan
    params = result.winner.params
    settings = params | plan.settings(params)
    del settings["model._target_"]
    searched = {name: ranges.describe_range(plan.space, name) for name in plan.space}
    searched |= {name: f"tied to {text}" for name, text in plan.learner(params).ties.items() if name not in searched}
    rows = [[name, format_value(settings[name]), words] for name, words in searched.items()]
    fixed = ", ".join(f"{name}={format_value(value)}" for name, value in settings.items() if name not in searched)
    table = Table(["hyperparameter", "best value", "search range"], rows) if rows else None
    return [table, f"Fixed settings: {fixed}."]
