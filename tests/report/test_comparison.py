import csv
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import polars as pl
import pytest
from made_up_results import graded_scores, results_of
from markdown_it import MarkdownIt
from matplotlib.figure import Figure

from rarebird import rank_methods
from rarebird.report import (
    comparison_latex,
    comparison_markdown,
    comparison_report,
    plot_critical_difference,
    plot_noise_curve,
    save_comparison,
)

NAMES = ["# <script>x</script>|*a*", r"[l](http://x) $\frac$ 5% & \input{f}", "=SUM(A1) _b_ ~^"]


def awkward_results():
    scores = graded_scores(3)
    scores[0, 2, 0] = np.nan
    return pl.concat([results_of(scores, NAMES, level, NAMES) for level in (0.0, 0.2)])


def read_html(html):
    tags, texts, parser = set(), [], HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.add(tag)
    parser.handle_data = texts.append
    parser.feed(html)
    return tags, texts


def test_names_stay_text_in_the_page_and_in_markdown():
    markdown = MarkdownIt().enable(["table", "strikethrough"])
    results = awkward_results()
    for html in (comparison_report(results).html, markdown.render(comparison_markdown(results))):
        tags, texts = read_html(html)
        assert set(NAMES) <= set(texts) and "failed" in texts
        assert "table" in tags and not tags & {"script", "a", "em", "img"}
    assert "h1" not in tags


def test_names_stay_text_in_latex():
    lines = comparison_latex(awkward_results()).splitlines()
    first = lines.index(r"\midrule") + 1
    rows = "\n".join(lines[first : first + 3])
    assert r"\textbackslash{}input\{f\}" in rows
    unescaped = re.sub(r"\\[&%$#_{}]", "", rows)
    assert not re.search(r"[%$#_~^<]|\\input|\\frac|(?m:^\[)", unescaped)
    assert {line.count("&") for line in unescaped.splitlines()} == {5}


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_latex_compiles_and_every_table_fits_its_page(tmp_path):
    tables = [*NAMES, "数据 λ≥5", 'Wałęsa "þ" a--b', *(f"t{number}" for number in range(35))]
    scores = graded_scores(len(tables))
    scores[0, 2, 0] = np.nan
    save_comparison(results_of(scores, NAMES, tables=tables), tmp_path / "tables.tex")
    needs = re.findall(r"\\usepackage\S+}", (tmp_path / "tables.tex").read_text("utf-8"))
    body = r"\begin{document}\input{tables}\end{document}"
    (tmp_path / "paper.tex").write_text("".join([r"\documentclass{article}", *needs, body]))
    command = ["pdflatex", "-interaction=nonstopmode", "-draftmode", "paper"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True)
    assert done.returncode == 0 and not re.search(b"Float too large|Overfull", done.stdout)


def test_csv_defuses_formulas_and_can_be_ranked_again(tmp_path):
    save_comparison(awkward_results(), tmp_path / "folds.csv")
    with (tmp_path / "folds.csv").open() as file:
        assert not any(cell.startswith("=") for row in csv.reader(file) for cell in row)
    results = results_of(graded_scores())
    save_comparison(results, tmp_path / "folds.csv")
    again = rank_methods(pl.read_csv(tmp_path / "folds.csv"))
    assert again.methods.equals(rank_methods(results).methods)
    with pytest.raises(ValueError, match=r"use \.html, \.md or \.tex"):
        save_comparison(results, tmp_path / "folds.pdf")


def test_the_verdict_follows_the_tests():
    scores = graded_scores(1)
    assert "c has the best F1" in (text := comparison_markdown(results_of(scores[:, ::-1])))
    assert "b beats a; c beats a" in text
    level = scores - scores.mean(axis=2, keepdims=True) + np.array([0.501, 0.5, 0.5])[:, None]
    assert "No tested gap is beyond chance" in comparison_markdown(results_of(level))
    assert "The methods differ" in comparison_markdown(results_of(graded_scores()))


@pytest.mark.parametrize(("n_tables", "bars"), [(2, [[0, 2]]), (8, [[0, 1], [1, 2]]), (12, [])])
def test_bars_join_the_ranks_within_the_critical_difference(n_tables, bars):
    ax = plot_critical_difference(results_of(graded_scores(n_tables)), Figure().add_subplot())
    assert list(ax.lines[0].get_xdata()) == [1, 2, 3]
    assert [np.round(b.get_ydata()).tolist() for b in ax.lines if b.get_gid() == "alike"] == bars


def test_the_noise_curve_has_a_gap_where_a_method_failed():
    clean, noisy = graded_scores(2), graded_scores(2) - 0.2
    noisy[0, 1, 0] = np.nan
    results = pl.concat(
        [results_of(noisy, class_noise=0.2), results_of(clean)], how="vertical_relaxed"
    )
    first, second, _ = plot_noise_curve(results, Figure().add_subplot()).lines
    expected = [[0, clean[:, 0].mean()], [0.2, noisy[:, 0].mean()]]
    assert first.get_xydata() == pytest.approx(np.array(expected))
    assert np.isnan(second.get_ydata()[1])
    with pytest.raises(ValueError, match="two or more levels"):
        plot_noise_curve(results, kind="attribute_noise")
