"""A table as plain text, Markdown, LaTeX or CSV. In each, names and labels stay mere text."""

import csv
import io
import re
import unicodedata
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from tabulate import tabulate

LATEX_ROWS_A_PAGE = 40

_LATEX_ESCAPES = str.maketrans(
    {character: f"\\{character}" for character in "&%$#_{}"}
    # After a line break, `[` and `*` would be read as its options.
    | {character: f"{{{character}}}" for character in "[]*"}
    | {
        "\\": r"\textbackslash{}",
        "^": r"\textasciicircum{}",
        "~": r"\textasciitilde{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "±": r"$\pm$",
    }
)


@dataclass(frozen=True)
class Table:
    title: str
    header: Sequence[str]
    rows: Sequence[Sequence[str]]
    text_columns: int = 1  # how many come before the numbers
    notes: Sequence[str] = field(default_factory=list)
    command: str = ""  # one to copy, shown after the table

    @property
    def alignment(self) -> list[str]:
        return ["left"] * self.text_columns + ["right"] * (len(self.header) - self.text_columns)


def printable(text: str) -> str:
    """Without the control characters that would break a line, a terminal or an SVG file."""
    return "".join(" " if unicodedata.category(each) in ("Cc", "Zl") else each for each in text)


def as_text(table: Table) -> str:
    after = [*table.notes, table.command and f"Final command: {table.command}"]
    body = _laid_out(table, "simple", printable)
    return "\n".join([printable(table.title), "", body, "", *map(printable, after)]).rstrip()


def as_markdown(tables: Iterable[Table], notes: Iterable[str]) -> str:
    blocks = []
    for table in tables:
        blocks += [f"## {_markdown(table.title)}", markdown_rows(table)]
        blocks.append(_markdown(" ".join(table.notes)))
        blocks.append(table.command and f"Final command:\n\n    {printable(table.command)}")
    if listed := "\n".join(f"- {_markdown(note)}" for note in notes):
        blocks += ["## Notes", listed]
    return "\n\n".join(filter(None, blocks)) + "\n"


def markdown_rows(table: Table) -> str:
    return _laid_out(table, "pipe", _markdown)


def as_latex(tables: Iterable[Table]) -> str:
    """A document that compiles as it is, of `table` environments to paste elsewhere."""
    body = [
        line
        for table in tables
        for start in range(0, len(table.rows), LATEX_ROWS_A_PAGE)
        for line in _latex_table(table, table.rows[start : start + LATEX_ROWS_A_PAGE])
    ]
    # pdfLaTeX stops at a script it has no font for. This has it print the code point instead.
    foreign = sorted({ord(character) for line in body for character in line} - set(range(0x100)))
    stand_ins = [rf"\DeclareUnicodeCharacter{{{code:04X}}}{{(U+{code:04X})}}" for code in foreign]
    preamble = [
        r"\documentclass{article}",
        r"\usepackage[T1]{fontenc}",
        r"\usepackage[margin=2cm]{geometry}",
        r"\usepackage{booktabs,graphicx}",
        *([r"\ifdefined\DeclareUnicodeCharacter", *stand_ins, r"\fi"] if foreign else []),
    ]
    return "\n".join([*preamble, r"\begin{document}", *body, r"\end{document}", ""])


def as_csv(rows: Iterable[Sequence[str | float | None]]) -> str:
    def inert(value: str | float | None) -> str | float | None:
        """A spreadsheet would run text that starts like a formula."""
        if not isinstance(value, str):
            return value
        text = printable(value)
        return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text

    content = io.StringIO()
    csv.writer(content, lineterminator="\n").writerows(map(inert, row) for row in rows)
    return content.getvalue()


def _laid_out(table: Table, style: str, escape: Callable[[str], str]) -> str:
    return tabulate(
        [[escape(cell) for cell in row] for row in table.rows],
        headers=[escape(name) for name in table.header],
        tablefmt=style,
        colalign=table.alignment,
        disable_numparse=True,
    )


def _markdown(text: str) -> str:
    # An underscore inside a word has no meaning, and most names have one.
    escaped = re.sub(r"[\\`*\[\]|~$#]|(?<![^\W_])_|_(?![^\W_])", r"\\\g<0>", printable(text))
    return escaped.replace("&", "&amp;").replace("<", "&lt;")


def _latex(text: str) -> str:
    return re.sub(r"-(?=-)", "-{}", printable(text).translate(_LATEX_ESCAPES))  # `--` is a dash


def _latex_table(table: Table, rows: Sequence[Sequence[str]]) -> list[str]:
    def line(cells: Sequence[str]) -> str:
        return " & ".join(map(_latex, cells)) + r" \\"

    return [
        "",
        r"\begin{table}[ht]",
        r"\centering",
        r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%",
        rf"\begin{{tabular}}{{{''.join(side[0] for side in table.alignment)}}}",
        r"\toprule",
        line(table.header),
        r"\midrule",
        *map(line, rows),
        r"\bottomrule",
        r"\end{tabular}}",
        rf"\caption{{{_latex(' '.join([f'{table.title}.', *table.notes]))}}}",
        r"\end{table}",
        r"\clearpage",
    ]
