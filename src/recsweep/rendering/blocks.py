"""The building blocks of a report, and their rendering as console text, HTML and LaTeX."""

import base64
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from tabulate import tabulate

from recsweep.util.text import printable
from recsweep.util.version import code_version

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "θ": r"$\theta$", "λ": r"$\lambda$"}
    | {"₁": "$_1$", "₂": "$_2$", "₃": "$_3$"}
)
_PHONE_COLUMNS = 3
_PHONE_LETTERS = 24


@dataclass(frozen=True)
class Table:
    """A table of text cells."""

    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    @property
    def is_wide(self) -> bool:
        """Whether the table is too wide for a phone screen, where each row is then shown as a card."""
        cells = (cell for row in self.rows for cell in row)
        return len(self.header) > _PHONE_COLUMNS or any(len(cell) > _PHONE_LETTERS for cell in cells)

    def text(self) -> str:
        """Render the table as plain text with aligned columns."""
        lines = [[printable(cell) for cell in row] for row in (self.header, *self.rows)]
        return tabulate(lines, tablefmt="plain", disable_numparse=True)

    def latex(self) -> str:
        """Render the table as a LaTeX `tabular`, which needs the booktabs package."""
        alignment = "l".ljust(len(self.header), "r")
        lines = [
            rf"\begin{{tabular}}{{{alignment}}}",
            r"\toprule",
            _latex_row(self.header),
            r"\midrule",
            *map(_latex_row, self.rows),
            r"\bottomrule",
            r"\end{tabular}",
        ]
        return "\n".join(lines) + "\n"


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


@dataclass(frozen=True)
class Picture:
    """A plot with a caption.

    `panels` maps file names to SVG content. The panels are shown side by side if the page is wide enough.
    """

    panels: Mapping[str, bytes]
    caption: str

    @property
    def addresses(self) -> list[str]:
        """The panels as `data:` URIs, to embed in a page."""
        return [f"data:image/svg+xml;base64,{base64.b64encode(svg).decode()}" for svg in self.panels.values()]


@dataclass(frozen=True)
class Finding:
    """A claim with its verdict and the reason for that verdict."""

    claim: str
    verdict: str
    why: str


@dataclass(frozen=True)
class PictureWithFindings:
    """A plot shown beside the findings that it illustrates."""

    picture: Picture | None
    findings: Sequence[Finding]


@dataclass(frozen=True)
class Code:
    """Preformatted text, such as commands."""

    code: str


Block = str | Table | Picture | PictureWithFindings | Code
Sections = dict[str, Sequence[Block | None]]


def as_text(blocks: Sequence[Block | None]) -> str:
    """Render the sentences and tables among `blocks` for the console. Other blocks are skipped."""
    texts = [block.text() if isinstance(block, Table) else block for block in blocks]
    return "\n\n".join("\n".join(map(printable, text.split("\n"))) for text in texts if text and isinstance(text, str))


def panels_in(sections: Sections) -> Iterator[tuple[str, bytes]]:
    """Yield the file name and SVG of each panel in `sections`, except for those in a `PictureWithFindings`."""
    for blocks in sections.values():
        for block in blocks:
            if isinstance(block, Picture):
                yield from block.panels.items()


def page_text(title: str, answer: Sequence[str], sections: Sections) -> str:
    """Render a self-contained HTML page, which needs no network and runs no scripts.

    `answer` holds the sentences that are highlighted at the top. Empty blocks and sections are left out.
    """
    import jinja2

    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    filled = {heading: list(filter(None, blocks)) for heading, blocks in sections.items() if any(blocks)}
    return template.render(title=title, answer=list(filter(None, answer)), sections=filled, version=code_version())
