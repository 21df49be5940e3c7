"""Sentences and tables that present the verdicts on claims."""

from collections.abc import Sequence
from contextlib import suppress

from recsweep.paper.verdicts import Line, Verdict
from recsweep.rendering.blocks import Block, Finding, Table
from recsweep.util.text import plural

METHOD = (
    "A claim is a set of comparisons between pairs of grid cells. A comparison passes if its confidence interval is "
    "entirely above the lead that the claim needs, and fails if the interval is entirely below that lead. A claim "
    "holds if all its comparisons pass, and does not hold if any fails. Otherwise it is inconclusive: the data cannot "
    "tell, which is not evidence against the claim.",
    "Each interval pairs two cells' out-of-fold scores by user, and includes the variation between seeds. Each end is "
    "a one-sided 96% bound. The upper bound has a Bonferroni correction, as one failed comparison refutes a claim.",
)
_VERBS = {
    "holds": ("holds", "hold"),
    "does not hold": ("does not hold", "do not hold"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
}


def answer(verdicts: Sequence[Verdict]) -> list[str]:
    """Return a sentence that counts the verdicts, followed by the sentences from `gains`."""
    return [_tally(verdicts), *gains(verdicts)]


def _tally(verdicts: Sequence[Verdict]) -> str:
    if not verdicts:
        return ""
    if len(verdicts) == 1:
        return f"The claim “{verdicts[0].text}” {_VERBS[verdicts[0].verdict][0]}."
    parts = []
    for decision, (one, several) in _VERBS.items():
        if ids := [verdict.id for verdict in verdicts if verdict.verdict == decision]:
            parts.append(f"{len(ids)} {one if len(ids) == 1 else several} ({', '.join(ids)})")
    return f"Of {plural(len(verdicts), 'claim')}, {'; '.join(parts)}."


def gains(verdicts: Sequence[Verdict]) -> list[str]:
    """Describe the lines that are ahead at some point only under the what-if.

    The what-if may leave the overall verdict unchanged, which would hide these gains.
    """
    sentences = []
    for verdict in verdicts:
        by_position: dict[str, list[str]] = {}
        for old, new in zip(verdict.lines, (verdict.what_if or verdict).lines, strict=True):
            if new.ahead_at and not old.ahead_at:
                by_position.setdefault(_ahead_at(new), []).append(new.name)
        if leads := [f"{' and '.join(names)} at {position}" for position, names in by_position.items()]:
            what_if = list(verdict.otherwise)[-1]
            sentences.append(f"{what_if}: the mean scores put {'; and '.join(leads)} (claim {verdict.id}).")
    return sentences


def overview(verdicts: Sequence[Verdict]) -> Table | None:
    """Return a table of each claim's verdict under each condition, or None if there are no claims."""
    conditions = _conditions(verdicts)
    rows = [
        [f"{verdict.id}: {verdict.text}", verdict.verdict, *(verdict.otherwise.get(name, "") for name in conditions)]
        for verdict in verdicts
    ]
    return Table(["claim", "verdict", *conditions], rows) if rows else None


def evidence(verdicts: Sequence[Verdict]) -> list[Block | None]:
    """Return the verdicts, their reasons and the table by line, for the console."""
    reasons = "\n".join(f"{verdict.id}: {verdict.why}" for verdict in verdicts)
    return [overview(verdicts), reasons, by_line(verdicts)]


def findings_of(verdicts: Sequence[Verdict]) -> list[Finding]:
    """Convert verdicts into blocks for a report."""
    return [Finding(f"({verdict.id}) {verdict.text}", verdict.verdict, verdict.why) for verdict in verdicts]


def _conditions(verdicts: Sequence[Verdict]) -> list[str]:
    """Return the names of the other conditions (checkpoints and what-if) under which claims were judged."""
    return list(dict.fromkeys(name for verdict in verdicts for name in verdict.otherwise))


def by_line(verdicts: Sequence[Verdict]) -> Table | None:
    """Return a table of each claim's verdict on each line of the grid, or None if there are no lines."""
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
    return Table(["line", "verdict", "comparisons passed", "mean ahead at", *conditions], rows) if rows else None


def _ahead_at(line: Line) -> str:
    """Say where a line is ahead: `k=15 to 50` for an unbroken run of values, and otherwise `k=5, 15, 50`."""
    if not line.ahead_at:
        return ""
    prefix = "".join(line.places[0].partition("=")[:2])
    values, ahead = ([place.removeprefix(prefix) for place in places] for places in (line.places, line.ahead_at))
    with suppress(ValueError):  # the values are not numbers
        ahead = sorted(ahead, key=float)
        low, high = float(ahead[0]), float(ahead[-1])
        if len(ahead) > 2 and len(ahead) == sum(low <= float(value) <= high for value in values):
            return f"{prefix}{ahead[0]} to {ahead[-1]}"
    return prefix + ", ".join(ahead)
