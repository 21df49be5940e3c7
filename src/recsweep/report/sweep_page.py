"""What a sweep shows: a few lines in the terminal, and `report.html`."""

from recsweep.evaluation.test_scores import HEAVY_FROM
from recsweep.paper import verdict_text
from recsweep.paper.findings import page_of
from recsweep.rendering.blocks import Block, Sections, Table, as_text
from recsweep.report import next_steps, plots, ranges, scores, tables
from recsweep.report.result import SweepResult
from recsweep.util.text import format_params, format_value, plural

_SEGMENTS = f"Cold users and items have no training rows, light users under {HEAVY_FROM}, and heavy users more."


def data_sentence(result: SweepResult) -> str:
    data = result.data
    split = result.config.split
    return (
        f"{data['name']} has {data['ratings']:,} {result.noun} by {data['users']:,} users of {data['items']:,} items. "
        f"The split is {split.name}, with {plural(split.folds, 'fold')}."
    )


def terminal_text(result: SweepResult) -> str:
    return as_text(
        [
            tables.best_trials(result.plan, result.trials),
            *scores.of_sweep(result),
            scores.cold_segments(result.scored),
            tables.ending(result),
            tables.failures(result.trials, 3),
            scores.against_baseline([result.scored]),
            *verdict_text.evidence(result.verdicts),
            *verdict_text.answer(result.verdicts),
            next_steps.edge_advice(result),
        ]
    )


def answer(result: SweepResult) -> list[str]:
    winner = result.winner
    won = f"The best trial is number {winner.number}: {format_params(winner.params)}." if winner.params else ""
    return [*verdict_text.answer(result.verdicts), scores.against_baseline([result.scored]), won]


def sections(result: SweepResult, command: str) -> Sections:
    segments = scores.segments(result.scored)
    best_trials = tables.best_trials(result.plan, result.trials, 10)
    return {
        **page_of(result.findings),
        "How claims are judged": verdict_text.METHOD if result.verdicts else [],
        "The winner": [
            data_sentence(result),
            *scores.of_sweep(result),
            *_settings(result),
            next_steps.at_the_edge(result),
        ],
        "The search": [tables.ending(result), plots.history(result), best_trials],
        "Trials that failed": [tables.failures(result.trials, 20)],
        "Which settings mattered": [plots.importance(result), plots.slices(result)],
        "Learning curves": [plots.curves(result)],
        "Scores by user": [segments, _SEGMENTS] if segments else [],
        **next_steps.section(next_steps.after_sweep(result), command),
    }


def _settings(result: SweepResult) -> list[Block | None]:
    plan = result.plan
    params = result.winner.params
    settings = params | plan.settings(params)
    del settings["model._target_"]
    searched = {name: ranges.in_words(plan.space, name) for name in plan.space}
    searched |= {name: f"follows {text}" for name, text in plan.learner(params).ties.items() if name not in searched}
    rows = [[name, format_value(settings[name]), words] for name, words in searched.items()]
    fixed = ", ".join(f"{name}={format_value(value)}" for name, value in settings.items() if name not in searched)
    return [Table(["setting", "winner", "searched over"], rows) if rows else None, f"It has {fixed}."]
