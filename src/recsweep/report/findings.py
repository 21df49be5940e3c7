"""What a grid found: its figures, with each claim and its verdict beside them."""

from collections import Counter
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any, Self

from recsweep.config.plan import Plan
from recsweep.config.schema import Config
from recsweep.evaluation.cells import Grid, grouped
from recsweep.evaluation.verdicts import Line, Verdict, judge_grid
from recsweep.files import slug
from recsweep.labels import counted, shown, symbol
from recsweep.report.blocks import Beside, Block, Finding, Table
from recsweep.report.figures import Drawn, draw

METHOD = (
    "A claim is a set of comparisons between two cells. One passes if its whole interval is above what the claim "
    "needs, and fails if it is all below. A claim holds if all pass, and does not hold if any fails. Otherwise it is "
    "inconclusive: the data cannot tell, which is no evidence against it.",
    "An interval pairs the two cells' out-of-fold scores by user, and adds the variation between seeds. Each end is a "
    "one-sided 96% bound. The upper is raised for the number of comparisons (Bonferroni), as one failure decides.",
)


@dataclass(frozen=True)
class Findings:
    """`figure` and `what_if_figure` are there if the sweep draws them."""

    config: Config
    plan: Plan
    grid: Grid
    verdicts: list[Verdict]
    figure: Drawn | None
    what_if_figure: Drawn | None

    @classmethod
    def of(cls, config: Config, plan: Plan, grid: Grid) -> Self:
        what_if = config.what_if.name if config.what_if and grid.what_if else None
        verdicts = [judge_grid(claim, grid, plan.metric, what_if) for claim in config.claims]
        figure = what_if_figure = None
        if spec := config.figure:
            stem, *others = figure_stems(config)
            figure = draw(stem, spec, grid.cells, plan.metric)
            if what_if:
                titled = spec.model_copy(update={"title": f"{spec.title}\nWhat if: {what_if}".strip()})
                what_if_figure = draw(others[0], titled, grid.what_if, plan.metric)
        return cls(config, plan, grid, verdicts, figure, what_if_figure)

    @property
    def title(self) -> str:
        return (self.config.figure and self.config.figure.title) or self.config.name or "The grid"

    @property
    def files(self) -> dict[str, bytes]:
        figures = filter(None, (self.figure, self.what_if_figure))
        return {name: content for figure in figures for name, content in figure.files.items()}

    @property
    def blocks(self) -> list[Block | None]:
        """For a page."""
        beside, *tables = _beside(self.figure, self.verdicts)
        blocks = [self.training, beside, _variants(self), *tables]
        if what_ifs := [verdict.what_if for verdict in self.verdicts if verdict.what_if]:
            assert self.config.what_if
            changes = ", ".join(f"{name}={shown(value)}" for name, value in self.config.what_if.settings.items())
            kept = " A variant that sets that itself stays as it is." if self.plan.variants else ""
            blocks.append(f"What if: {self.config.what_if.name}. This is the same grid with {changes}.{kept}")
            blocks += [*_gains(self.verdicts), *_beside(self.what_if_figure, what_ifs)]
        return blocks

    @property
    def training(self) -> str:
        stopping = self.plan.recipe({}).stopping
        length = ""
        if self.plan.own.optimizer:
            length = f" for {'up to ' if stopping.patience else ''}{stopping.epochs} epochs (passes over the data)"
        seeds = f", under each of the seeds {', '.join(map(str, self.config.seeds))}" if self.config.seeds else ""
        times = counted(self.plan.search.repeats, "time")
        return f"Each cell is trained{length} on {counted(self.plan.folds, 'fold')}, {times} on each{seeds}."


def figure_stems(config: Config) -> list[str]:
    """The names of its figures' files, without the suffix."""
    stem = slug(config.name or "figure")
    if not config.figure:
        return []
    return [stem, f"{stem}-what-if"] if config.what_if and config.claims else [stem]


def answer(verdicts: Sequence[Verdict]) -> list[str]:
    return [_tally(verdicts), *_gains(verdicts)]


def _tally(verdicts: Sequence[Verdict]) -> str:
    if not verdicts:
        return ""
    if len(verdicts) == 1:
        return f"{verdicts[0].text}: {verdicts[0].verdict}."
    counts = Counter(verdict.verdict for verdict in verdicts)
    ids = {name: ", ".join(each.id for each in verdicts if each.verdict == name) for name in counts}
    wording = {
        "holds": ("holds", "hold"),
        "does not hold": ("does not hold", "do not hold"),
        "inconclusive": ("is inconclusive", "are inconclusive"),
    }
    parts = [
        f"{counts[name]} {words[counts[name] > 1]} ({ids[name]})" for name, words in wording.items() if name in ids
    ]
    return f"Of {counted(len(verdicts), 'claim')}, {'; '.join(parts)}."


def _gains(verdicts: Sequence[Verdict]) -> list[str]:
    """The lines that are ahead somewhere only under the what-if. A verdict that stays the same would hide them."""
    sentences = []
    for verdict in verdicts:
        by_places: dict[str, list[str]] = {}
        for old, new in zip(verdict.lines, (verdict.what_if or verdict).lines, strict=True):
            if new.ahead_at and not old.ahead_at:
                by_places.setdefault(_ahead_at(new), []).append(new.name)
        if leads := [f"{' and '.join(names)} at {places}" for places, names in by_places.items()]:
            what_if = list(verdict.otherwise)[-1]
            sentences.append(f"{what_if}: the mean scores put {'; and '.join(leads)} (claim {verdict.id}).")
    return sentences


def overview(verdicts: Sequence[Verdict]) -> Table | None:
    if not verdicts:
        return None
    conditions = _conditions(verdicts)
    rows = [
        [f"{each.id}: {each.text}", each.verdict, *(each.otherwise.get(name, "") for name in conditions)]
        for each in verdicts
    ]
    return Table(["claim", "verdict", *conditions], rows)


def evidence(verdicts: Sequence[Verdict]) -> list[Block | None]:
    """For the terminal."""
    reasons = "\n".join(f"{verdict.id}: {verdict.why}" for verdict in verdicts)
    return [overview(verdicts), reasons, _lines(verdicts)]


def findings_of(verdicts: Sequence[Verdict]) -> list[Finding]:
    return [Finding(f"({verdict.id}) {verdict.text}", verdict.verdict, verdict.why) for verdict in verdicts]


def _beside(figure: Drawn | None, verdicts: Sequence[Verdict]) -> list[Block | None]:
    picture = figure.picture if figure else None
    return [Beside(picture, findings_of(verdicts)), _lines(verdicts), figure.table if figure else None]


def _conditions(verdicts: Sequence[Verdict]) -> list[str]:
    return list(dict.fromkeys(name for verdict in verdicts for name in verdict.otherwise))


def _lines(verdicts: Sequence[Verdict]) -> Table | None:
    conditions = _conditions(verdicts)
    rows = [
        [
            f"{verdict.id}: {line.name or verdict.text}",
            line.verdict,
            f"{line.passed} of {line.count}",
            _ahead_at(line),
            *(line.otherwise.get(name, "") for name in conditions),
        ]
        for verdict in verdicts
        for line in verdict.lines
    ]
    return Table(["line", "verdict", "pass", "ahead at", *conditions], rows) if rows else None


def _ahead_at(line: Line) -> str:
    """Such as `k=15 to 50`, if that leaves none out, or else `k=5, 15, 50`."""
    if not line.ahead_at:
        return ""
    start = "".join(line.places[0].partition("=")[:2])
    every, ahead = ([place.removeprefix(start) for place in places] for places in (line.places, line.ahead_at))
    with suppress(ValueError):  # they are no numbers
        ahead = sorted(ahead, key=float)
        if len(ahead) > 2 and len(ahead) == sum(float(ahead[0]) <= float(each) <= float(ahead[-1]) for each in every):
            return f"{start}{ahead[0]} to {ahead[-1]}"
    return start + ", ".join(ahead)


def _variants(findings: Findings) -> Table | None:
    """What each name stands for: its model, and the settings that any variant or the what-if changes."""
    plan = findings.plan
    what_if = findings.config.what_if.settings if findings.config.what_if else {}
    rows = []
    for variant, cells in grouped(findings.grid.cells, lambda cell: cell.params.get("variant")).items():
        if variant is not None:
            params = cells[0].params
            model = plan.recipe(params).model
            names = [*plan.variants[params["variant"]], *what_if]
            if params["variant"] in plan.learners:
                names = [name for name in plan.settings(params) if name not in plan.space]
            values = cells[0].settings | _as_written(plan, params)
            shown_names = [name for name in dict.fromkeys(names) if name in values and not name.endswith(("name", "_"))]
            settings = ", ".join(f"{symbol(name)} = {shown(values[name])}" for name in shown_names)
            rows.append([params["variant"], model.display_name, settings])
    return Table(["line", "model", "settings"], rows) if rows else None


def _as_written(plan: Plan, params: dict[str, Any]) -> dict[str, Any]:
    """A tie shows what it follows."""
    return plan.learner(params).ties | plan.variants[params["variant"]]
