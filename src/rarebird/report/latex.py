"""Text and tables for LaTeX, such that any name compiles and any table fits a page."""

import re
import unicodedata
from collections.abc import Iterator

# pdfLaTeX stops at a character that it has no glyph for, so those carry a stand-in.
PREAMBLE = (
    r"% Needs \usepackage[T1]{fontenc} and \usepackage{booktabs,graphicx}.",
    r"\protected\def\rarebirdchar#1#2{\ifdefined\Umathchar#1\else"
    r"\ifcsname u8:\detokenize{#1}\endcsname#1\else#2\fi\fi}",
)
_ROWS_PER_PAGE = 32
_ESCAPES = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*`"},
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    '"': r"\textquotedbl{}",
}
_MATH_NAMES = (
    "alpha beta gamma delta epsilon zeta eta theta kappa lambda mu nu xi pi rho sigma tau phi chi "
    "psi omega Delta Sigma leq geq"
)
_MATH = dict(zip("αβγδεζηθκλμνξπρστφχψωΔΣ≤≥", _MATH_NAMES.split(), strict=True))


def escape(text: str) -> str:
    """Return LaTeX that prints `text`."""
    escaped = unicodedata.normalize("NFC", text).translate(str.maketrans(_ESCAPES))
    without_ligatures = re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)
    return re.sub(r"[^\x00-\x7f]", _with_stand_in, without_ligatures)


def _with_stand_in(found: re.Match[str]) -> str:
    character = found[0]
    spelled = rf"$\{_MATH[character]}$" if character in _MATH else f"(U+{ord(character):04X})"
    return rf"\rarebirdchar{{{character}}}{{{spelled}}}"


def floats(caption: str, cells: list[list[str]], n_labels: int) -> Iterator[str]:
    """Yield the lines of a table of escaped cells, the header first.

    A float cannot break, so a long table becomes several. A wide one shrinks to the line.
    """
    header, *rows = (" & ".join(row) + r" \\" for row in cells)
    columns = ("l" * n_labels).ljust(len(cells[0]), "r")
    for start in range(0, len(rows), _ROWS_PER_PAGE):
        yield from (r"\begin{table}[htbp]", r"\centering")
        yield rf"\caption{{{'Continued. ' * (start > 0)}{caption}}}"
        yield r"\resizebox{\ifdim\width>\linewidth\linewidth\else\width\fi}{!}{%"
        yield from (rf"\begin{{tabular}}{{{columns}}}", r"\toprule", header, r"\midrule")
        yield from rows[start : start + _ROWS_PER_PAGE]
        yield from (r"\bottomrule", r"\end{tabular}}", r"\end{table}", "")
