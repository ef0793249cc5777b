"""A reproduction as files: a CSV for each table, a PNG and a CSV for each chart, and Markdown."""

from pathlib import Path

from rarebird.data.atomic import atomic_path
from rarebird.papers.results import Reproduction, Table
from rarebird.report import markdown
from rarebird.report.paper_plots import draw_chart


def markdown_table(table: Table) -> str:
    """Return a table with its figures aligned to the right."""
    return markdown.table(table.text_rows(), table.n_keys)


def write_reproduction(result: Reproduction, folder: Path) -> list[Path]:
    """Write into an existing folder, and return the files."""
    written = []
    sections = [f"# {result.paper}", f"{result.extent} The paper's figures are in brackets."]
    frames = {table.name: table.cells for table in result.tables}
    for name, frame in (frames | {chart.name: chart.points for chart in result.charts}).items():
        written.append(folder / f"{name}.csv")
        with atomic_path(written[-1]) as path:
            frame.write_csv(path, float_precision=4)
    for table in result.tables:
        sections += [f"## {table.title}", markdown_table(table)]
    for chart in result.charts:
        written.append(folder / f"{chart.name}.png")
        with atomic_path(written[-1]) as path:
            draw_chart(chart).savefig(path, dpi=100)
        sections += [f"## {chart.title}", f"![{chart.title}]({chart.name}.png)"]
    written.append(folder / "results.md")
    with atomic_path(written[-1]) as path:
        path.write_text("\n\n".join(sections) + "\n", encoding="utf-8")
    return written
