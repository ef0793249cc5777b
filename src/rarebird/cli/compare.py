"""rarebird compare"""

from typing import Annotated, Any

from typer import Argument, BadParameter, Option

from rarebird._wording import counted
from rarebird.cli import options as shared
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary

_OUTPUT_HELP = (
    "Write every fold (.csv, .tsv, .xlsx, .parquet, or - for standard output), or the ranks and "
    "tests (.html, .md, .tex). Repeatable."
)


def _several(metavar: str, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=f"{help} Repeat it, or write a,b.")


@shared.reads_files
def compare(
    data: Annotated[
        list[str], Argument(metavar="DATA...", help="One or more tables, in any format of fit.")
    ],
    target: shared.Target = None,
    output: Annotated[
        list[str] | None, Option("--output", "--report", "-o", metavar="FILE", help=_OUTPUT_HELP)
    ] = None,
    method: Annotated[
        list[str] | None, _several("NAME", "One of `rarebird methods`.", "--method", "--methods")
    ] = None,
    goal: shared.Goal = "f1",
    metric: Annotated[
        str | None, Option(metavar="NAME", help="Rank by this, such as roc_auc, not the goal's.")
    ] = None,
    own_cut: Annotated[
        list[str] | None, _several("NAME", "Do not tune this method's cut; or all.")
    ] = None,
    folds: Annotated[int, Option(metavar="N", min=2, help="Folds of each table.")] = 5,
    repeats: Annotated[int, Option(metavar="N", min=1, help="Times to deal the folds.")] = 1,
    class_noise: Annotated[
        list[str] | None, _several("SHARE", "Swap this share of the rare labels.")
    ] = None,
    attribute_noise: Annotated[
        list[str] | None, _several("SHARE", "Make this share of the rows random.")
    ] = None,
    noisy_test: Annotated[
        bool, Option("--noisy-test", help="Corrupt the held-out rows too.")
    ] = False,
    rare_class: shared.RareClass = None,
    group: shared.Group = None,
    time: shared.Time = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    checkpoint: Annotated[
        str | None, Option(metavar="FILE", help="Store results here, so that a run can resume.")
    ] = None,
    seed: shared.Seed = DEFAULT_SEED,
    as_json: shared.Json = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Compare methods on the same folds, with ranks and tests.

    The default methods are rare, dbuboost, lnr, smote, logistic and lightgbm. Each gets the same
    tuned cut, so rebalancing has to beat simply moving the cut. The first method is tested against
    each of the others.

    \b
    Examples:
      rarebird compare claims.csv --target fraud --output folds.csv --output comparison.html
      rarebird compare keel/*.dat --method dbuboost,rusboost --own-cut all --checkpoint run.db
      rarebird compare claims.csv --target fraud --class-noise 0,20%,40% --repeats 3
    """
    roles = Roles(shared.one_target(target), group, time, None, ignore or (), keep or ())
    untuned, outputs = _items(own_cut), output or []
    class_levels = _shares(class_noise, "--class-noise")
    attribute_levels = _shares(attribute_noise, "--attribute-noise")

    def job() -> Summary:
        from rarebird.evaluation.comparison import DEFAULT_METHODS
        from rarebird.jobs.compare import compare_files

        return compare_files(
            data,
            roles,
            options,
            methods=DEFAULT_METHODS if method is None else _items(method),
            goal=goal,
            own_cut="all" in untuned or untuned,
            metric=metric,
            rare_class=rare_class,
            seed=seed,
            checkpoint=checkpoint,
            outputs=outputs,
            n_folds=folds,
            n_repeats=repeats,
            class_noise=class_levels,
            attribute_noise=attribute_levels,
            noisy_test=noisy_test,
            n_jobs=jobs,
            scheduler=scheduler,
        )

    run(job, _describe, as_json, "-" if "-" in outputs else None)


def _items(entries: list[str] | None) -> list[str]:
    return [item.strip() for entry in entries or () for item in entry.split(",") if item.strip()]


def _shares(entries: list[str] | None, option: str) -> list[float]:
    try:
        return [float(t[:-1]) / 100 if t.endswith("%") else float(t) for t in _items(entries)]
    except ValueError:
        raise BadParameter("write shares such as 0,0.2 or 0,20%.", param_hint=option) from None


def _describe(page: Page, summary: Summary) -> None:
    from rarebird.report.comparison_tables import CUTS_EXPLAINED, text_tables, verdict

    tables, fits = len(summary["data"]), len(summary["folds"])
    page.say(
        f"{counted(fits, 'fit')} on {counted(tables, 'table')}, for the goal "
        f"{summary['goal']}. {CUTS_EXPLAINED}"
    )
    for ranking in summary["rankings"]:
        page.heading(f"With {ranking['noise']}: {verdict(ranking)}")
        for table in text_tables(ranking).values():
            page.heading(table.title)
            rows = [table.header, *([cell.text for cell in row] for row in table.rows)]
            page.table(rows, ("<" * table.n_labels).ljust(len(table.header), ">"), header=True)
        if notes := [note for note in ranking["notes"] if note not in page.already_seen]:
            page.heading("Notes")
            page.table([("-", note) for note in notes], "<<")
    if written := [path for path in summary["outputs"] if path != "-"]:
        page.say()
        page.say(f"Wrote {', '.join(written)}.")
