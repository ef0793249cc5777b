"""Text and tables for Markdown, such that any name stays text."""

import re

_ACTIVE = re.compile(r"[\\`*_\[\]<>|&~$!#@]|^[-+=]|:(?=\S)|(?<=www)\.|(?<=^\d)[.)](?= )")


def escape(text: str) -> str:
    """Return Markdown that shows one line of `text`."""
    text = text.strip()
    return text if re.fullmatch(r"[-+\d.]+", text) else _ACTIVE.sub(r"\\\g<0>", text)


def table(cells: list[list[str]], n_labels: int) -> str:
    """Lay out escaped cells, the header first. All but the first `n_labels` columns align right."""
    header, *rows = cells
    rule = ["---" if place < n_labels else "---:" for place in range(len(header))]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, rule, *rows))
