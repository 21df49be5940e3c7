"""Verdicts in sentences and tables."""

from collections.abc import Sequence
from contextlib import suppress

from recsweep.paper.verdicts import Line, Verdict
from recsweep.rendering.blocks import Block, Finding, Table
from recsweep.util.text import plural

METHOD = (
    "A claim is a set of comparisons between two cells. One passes if its whole interval is above what the claim "
    "needs, and fails if it is all below. A claim holds if all pass, and does not hold if any fails. Otherwise it is "
    "inconclusive: the data cannot tell, which is no evidence against it.",
    "An interval pairs the two cells' out-of-fold scores by user, and adds the variation between seeds. Each end is a "
    "one-sided 96% bound. The upper is raised for the number of comparisons (Bonferroni), as one failure decides.",
)
_VERBS = {
    "holds": ("holds", "hold"),
    "does not hold": ("does not hold", "do not hold"),
    "inconclusive": ("is inconclusive", "are inconclusive"),
}


def answer(verdicts: Sequence[Verdict]) -> list[str]:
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
    return [overview(verdicts), reasons, by_line(verdicts)]


def findings_of(verdicts: Sequence[Verdict]) -> list[Finding]:
    return [Finding(f"({verdict.id}) {verdict.text}", verdict.verdict, verdict.why) for verdict in verdicts]


def _conditions(verdicts: Sequence[Verdict]) -> list[str]:
    return list(dict.fromkeys(name for verdict in verdicts for name in verdict.otherwise))


def by_line(verdicts: Sequence[Verdict]) -> Table | None:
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
