"""What a sweep shows: a few lines in the terminal, and `report.html`."""

from recsweep.evaluation.final import HEAVY_FROM
from recsweep.labels import counted, shown
from recsweep.report import plots, scores, tables
from recsweep.report.blocks import Code, Sections, Table, as_text
from recsweep.report.result import SweepResult

CLAIMS_METHOD = (
    "A claim holds if every one of its comparisons has its interval above what is needed, and does not hold if "
    "any has it below. Intervals come from paired fold differences, with the corrections of Nadeau and Bengio "
    "and of Bonferroni."
)
_SEGMENTS = f"Cold users and items have no training rows, light users under {HEAVY_FROM}, and heavy users more."


def data_sentence(result: SweepResult) -> str:
    data = result.data
    split = result.config.split
    return (
        f"{data['name']} has {data['ratings']:,} {result.noun} by {data['users']:,} users of {data['items']:,} items. "
        f"The split is {split.name}, with {counted(split.folds, 'fold')}."
    )


def terminal_text(result: SweepResult) -> str:
    return as_text(
        [
            tables.best_trials(result.plan, result.trials),
            *scores.of_sweep(result),
            scores.cold_segments(result.scored),
            *tables.verdicts(result.verdicts),
            None if result.figure else tables.edges(result.plan, result.winner),
            tables.ending(result),
        ]
    )


def sections(result: SweepResult, command: str) -> Sections:
    segments = scores.segments(result.scored)
    edges = tables.edges(result.plan, result.winner)
    best_trials = tables.best_trials(result.plan, result.trials, 10)
    return {
        "Figure": [result.figure.picture, result.figure.table] if result.figure else [],
        "Claims": [*tables.verdicts(result.verdicts), CLAIMS_METHOD] if result.verdicts else [],
        "The winner": [data_sentence(result), *scores.of_sweep(result), _settings(result), edges],
        "The search": [tables.ending(result), plots.history(result), best_trials],
        "Which settings mattered": [plots.importance(result), plots.slices(result)],
        "Learning curves": [plots.curves(result)],
        "Scores by user": [segments, _SEGMENTS] if segments else [],
        "To repeat this run": [Code(command)],
    }


def _settings(result: SweepResult) -> Table:
    settings = result.winner.params | result.plan.settings(result.winner.params)
    del settings["model._target_"]
    searched = result.plan.search.space
    rows = [[name, shown(value), shown(searched.get(name, ""))] for name, value in settings.items()]
    return Table(["setting", "value", "searched over"], rows)
