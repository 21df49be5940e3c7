"""The text and the sections of the report that `recsweep reproduce` writes."""

from collections.abc import Mapping
from dataclasses import dataclass, field

from recsweep.paper import verdict_text
from recsweep.paper.findings import Findings, findings_section
from recsweep.paper.verdicts import Verdict
from recsweep.rendering.blocks import Sections

TITLE = "The IMMF paper and the FM post"
_INTRODUCTION = (
    "IMMF is matrix factorisation with a graph that pulls similar items together, and IMMF1 to IMMF4 are the paper's "
    "four settings of it. BasicMF has neither a graph nor biases, BiasMF has biases, and LBRMF has biases and a "
    "simpler graph. All numbers were measured by recsweep. The paper gives no MAE value, epoch count or "
    "neighbourhood size, so each verdict applies to one interpretation of the paper."
)


@dataclass(frozen=True)
class ExperimentOutcome:
    """The outcome of one experiment: a figure of the paper, or the FM post.

    Attributes:
        verdicts: The verdicts on all its claims.
        findings: Its grid and figure, if it has them.
        published: The section that compares it with a published result, if there is one.
    """

    verdicts: list[Verdict] = field(default_factory=list)
    findings: Findings | None = None
    published: Sections = field(default_factory=dict)


@dataclass(frozen=True)
class Reproduction:
    """The outcomes of all the experiments, by the name of their sweep."""

    outcomes: Mapping[str, ExperimentOutcome]

    @property
    def verdicts(self) -> list[Verdict]:
        """The verdicts on all the claims."""
        return [verdict for outcome in self.outcomes.values() for verdict in outcome.verdicts]

    @property
    def figures(self) -> list[Findings]:
        """The findings for each of the paper's figures."""
        return [outcome.findings for outcome in self.outcomes.values() if outcome.findings]

    @property
    def answer(self) -> list[str]:
        """The sentences that say which claims of the paper and of the post hold."""
        on_paper, *gains = verdict_text.answer([verdict for figure in self.figures for verdict in figure.verdicts])
        on_post, *_ = verdict_text.answer(self.outcomes["fm_post"].verdicts)
        return [f"The paper: {on_paper}", *gains, f"The FM post: {on_post}"]

    def sections(self, data_sentence: str) -> Sections:
        """Return the report's sections: the verdicts, the method, and then each experiment."""
        setup = f"{data_sentence} {self.figures[0].training}"
        sections: Sections = {
            "Verdicts": [_INTRODUCTION, setup, verdict_text.overview(self.verdicts)],
            "How claims are judged": verdict_text.METHOD,
        }
        for outcome in self.outcomes.values():
            sections |= findings_section(outcome.findings) | outcome.published
        return sections
