"""What a sweep shows: a few lines in the terminal, and `report.html`."""

from recsweep.evaluation.final import HEAVY_FROM
from recsweep.labels import model_label, shown
from recsweep.report import plots, tables
from recsweep.report.blocks import Block, Code, Sections, Table, as_text
from recsweep.report.outcome import Outcome

CLAIMS_METHOD = (
    "A claim holds if every one of its comparisons has its interval above what is needed, and does not hold if "
    "any has it below. Intervals come from paired fold differences, with the corrections of Nadeau and Bengio "
    "and of Bonferroni."
)
_COLD_SHARE = 0.05


def title(outcome: Outcome) -> str:
    config = outcome.config
    subject = config.name if config.figure else model_label(config.model.name)
    return f"{subject} on {outcome.data['name']}"


def data_sentence(outcome: Outcome) -> str:
    data, split = outcome.data, outcome.config.split
    return (
        f"{data['name']} has {data['ratings']:,} ratings by {data['users']:,} users of {data['items']:,} items. "
        f"The split is {split.name}, with {split.folds} fold{'s' * (split.folds > 1)}."
    )


def terminal_text(outcome: Outcome) -> str:
    """Cold and warm errors are shown apart where cold ratings are enough to matter."""
    parts = outcome.assessment.segments
    tested = sum(part.ratings for name, part in parts.items() if name.endswith("users"))
    warm = parts["warm pairs"].ratings if "warm pairs" in parts else 0
    return as_text(
        [
            tables.best_trials(outcome.config, outcome.trials),
            *tables.scores(outcome),
            tables.segments(outcome) if tested - warm > _COLD_SHARE * tested else None,
            *tables.verdicts(outcome.verdicts),
            "" if outcome.figure else tables.edges(outcome),
            tables.ending(outcome),
        ]
    )


def sections(outcome: Outcome, command: str) -> Sections:
    config, segments = outcome.config, tables.segments(outcome)
    searched = config.search.space
    settings = Table(
        ["setting", "value", "searched over"],
        [
            [name, shown(value), shown(searched.get(name, ""))]
            for name, value in (outcome.winner.params | config.settings(outcome.winner.params)).items()
            if name != "model._target_"
        ],
    )
    figure: list[Block] = [outcome.figure.picture, outcome.figure.table] if outcome.figure else []
    return {
        "Figure": figure,
        "Claims": [*tables.verdicts(outcome.verdicts), CLAIMS_METHOD] if outcome.verdicts else [],
        "The winner": [data_sentence(outcome), *tables.scores(outcome), settings, tables.edges(outcome)],
        "The search": [tables.ending(outcome), plots.history(outcome), tables.best_trials(config, outcome.trials, 10)],
        "Which settings mattered": [plots.importance(outcome), plots.slices(outcome)],
        "Learning curves": [plots.curves(outcome)],
        "Errors by user": [
            segments,
            f"Cold users and items have no training ratings, light users under {HEAVY_FROM}, and heavy users more."
            if segments
            else None,
        ],
        "To repeat this run": [Code(command)],
    }
