"""The parts that results are shown in. One table serves the terminal, the page and LaTeX."""

import base64
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import jinja2
from tabulate import tabulate

from recsweep.version import code_version

_LATEX = str.maketrans(
    {sign: f"\\{sign}" for sign in "&%$#_{}"}
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "[": "{[}", "*": "{*}"}
    | {"<": "$<$", ">": "$>$", "|": "$|$", "±": r"$\pm$", "θ": r"$\theta$", "λ": r"$\lambda$"}
    | {"₁": "$_1$", "₂": "$_2$", "₃": "$_3$"}
)


@dataclass(frozen=True)
class Table:
    header: Sequence[str]
    rows: Sequence[Sequence[str]]

    def text(self) -> str:
        """Aligned columns. Control characters in users' text would otherwise drive the terminal."""
        lines = [[_printable(cell) for cell in row] for row in (self.header, *self.rows)]
        return tabulate(lines, tablefmt="plain", disable_numparse=True)

    def latex(self) -> str:
        """A `tabular` that needs the booktabs package."""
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


def _printable(text: str) -> str:
    return "".join(character if character.isprintable() else " " for character in text)


def _latex_row(cells: Sequence[str]) -> str:
    return " & ".join(cell.translate(_LATEX) for cell in cells) + r" \\"


@dataclass(frozen=True)
class Picture:
    png: bytes
    caption: str

    @property
    def address(self) -> str:
        return f"data:image/png;base64,{base64.b64encode(self.png).decode()}"


@dataclass(frozen=True)
class Code:
    code: str


Block = str | Table | Picture | Code
Sections = dict[str, Sequence[Block | None]]


def as_text(blocks: Sequence[Block | None]) -> str:
    """For the terminal, which shows sentences and tables."""
    texts = [block.text() if isinstance(block, Table) else block for block in blocks]
    return "\n\n".join(text for text in texts if text and isinstance(text, str))


def page_text(title: str, sections: Sections) -> str:
    """One HTML file that needs no network and runs no script. Empty blocks and sections are left out."""
    loader = jinja2.FileSystemLoader(Path(__file__).parent)
    template = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True).get_template("page.html")
    filled = {heading: list(filter(None, blocks)) for heading, blocks in sections.items() if any(blocks)}
    return template.render(title=title, sections=filled, version=code_version())
