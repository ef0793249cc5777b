"""A comparison as an HTML page, Markdown or LaTeX. In each, users' text stays text."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import polars as pl
from markupsafe import Markup

from rarebird.data.atomic import PathLike, atomic_path
from rarebird.data.write import check_output_name, write_frame
from rarebird.evaluation.ranking import NOISE_KINDS, Ranking, rank_each_setting
from rarebird.report import latex, markdown
from rarebird.report.canvas import page_axis, to_svg
from rarebird.report.comparison_plots import (
    noise_levels,
    plot_critical_difference,
    plot_noise_curve,
)
from rarebird.report.comparison_tables import (
    CUTS_EXPLAINED,
    Cell,
    TextTable,
    metric_label,
    text_tables,
    verdict,
)
from rarebird.report.document import Report, render
from rarebird.report.wording import shorten

_WIDEST_TEXT = 600


def comparison_report(results: pl.DataFrame, title: str | None = None, **options: Any) -> Report:
    """Return the page on a frame from `compare`. `options` are those of `rank_methods`."""
    rankings = rank_each_setting(results, **options)
    metric, curves = rankings[0].metric, []
    for kind in (kind for kind in NOISE_KINDS if len(noise_levels(results, kind)) > 1):
        with page_axis(width=5.4, height=max(3.4, 0.24 * results["method"].n_unique())) as ax:
            plot_noise_curve(results, ax, metric=metric, kind=kind)
            curves.append(to_svg(ax, f"Each method's mean as {kind.replace('_', ' ')} grows"))
    settings = [
        {
            "noise": ranking.noise,
            "verdict": verdict(plain := ranking.to_dict()),
            "tables": text_tables(plain),
            "notes": ranking.notes,
            "figure": _draw_ranks(ranking),
        }
        for ranking in rankings
    ]
    return render(
        "comparison.html",
        title or f"Methods compared by {metric_label(metric)}",
        counts={part: results[part].n_unique() for part in ("method", "table")},
        n_fits=len(results),
        goal=results["goal"][0],
        settings=settings,
        curves=curves,
        cuts_explained=CUTS_EXPLAINED,
    )


def _draw_ranks(ranking: Ranking) -> Markup | None:
    if ranking.critical_difference is None:
        return None
    with page_axis(height=1.3 + 0.3 * len(ranking.methods)) as ax:
        plot_critical_difference(ranking, ax)
        return to_svg(ax, f"Mean ranks and the critical difference, with {ranking.noise}")


def comparison_markdown(results: pl.DataFrame, **options: Any) -> str:
    """Return the verdicts, tables and notes as Markdown. `options` are those of `rank_methods`."""
    blocks = []
    for ranking in rank_each_setting(results, **options):
        plain = ranking.to_dict()
        blocks += [f"## With {ranking.noise}", _markdown(verdict(plain))]
        blocks += [f"> {_markdown(note)}" for note in ranking.notes]
        for table in text_tables(plain).values():
            body = markdown.table(_cells(table, _markdown, "**{}**"), table.n_labels)
            blocks += [f"### {_markdown(table.title)}", body]
    return "\n\n".join([*blocks, CUTS_EXPLAINED]) + "\n"


def comparison_latex(results: pl.DataFrame, **options: Any) -> str:
    """Return the tables, to input into a LaTeX document. `options` are those of `rank_methods`."""
    lines = list(latex.PREAMBLE)
    for ranking in rank_each_setting(results, **options):
        plain = ranking.to_dict()
        for name, table in text_tables(plain).items():
            remarks = [verdict(plain), *ranking.notes] if name == "methods" else []
            caption = " ".join(map(_latex, [f"{table.title}, with {ranking.noise}.", *remarks]))
            cells = _cells(table, _latex, r"\textbf{{{}}}")
            lines += latex.floats(caption, cells, table.n_labels)
    return "\n".join(lines)


_DOCUMENTS: dict[str, Callable[..., str]] = {
    ".html": lambda results, **options: comparison_report(results, **options).html,
    ".md": comparison_markdown,
    ".tex": comparison_latex,
}


def is_document(path: PathLike) -> bool:
    """Tell the name of a page, Markdown or LaTeX from that of a table. Refuses any other."""
    if Path(path).suffix.lower() in _DOCUMENTS:
        return True
    try:
        check_output_name(path)
    except ValueError as error:
        raise ValueError(f"{error} For the ranks and tests, use .html, .md or .tex.") from None
    return False


def save_comparison(results: pl.DataFrame, path: PathLike, **options: Any) -> None:
    """Write a comparison in the format that `path` is named for.

    .html, .md and .tex hold the ranks and tests, under the `options` of `rank_methods`. A table
    format, such as .csv, holds every fold.
    """
    if not is_document(path):
        write_frame(path, results)
        return
    text = _DOCUMENTS[Path(path).suffix.lower()](results, **options)
    with atomic_path(path) as temporary:
        temporary.write_bytes(text.encode())


def _cells(table: TextTable, escape: Callable[[str], str], strong: str) -> list[list[str]]:
    """Return the header and the rows, escaped, with the strong cells in that template."""
    return [
        [(strong if cell.strong else "{}").format(escape(cell.text)) for cell in row]
        for row in (list(map(Cell, table.header)), *table.rows)
    ]


def _markdown(text: str) -> str:
    return markdown.escape(shorten(text, _WIDEST_TEXT))


def _latex(text: str) -> str:
    return latex.escape(shorten(text, _WIDEST_TEXT))
