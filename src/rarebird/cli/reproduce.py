"""rarebird reproduce"""

from functools import partial
from typing import Annotated

from typer import Argument, Option

from rarebird.cli import options as shared
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import Summary


def reproduce(
    experiment: Annotated[
        str,
        Argument(
            metavar="EXPERIMENT", help="dbuboost, lnr-keel, lnr-synthetic or lnr-sensitivity."
        ),
    ],
    quick: Annotated[
        bool, Option("--quick", help="A few small tables, in under a minute.")
    ] = False,
    repeats: Annotated[
        int | None,
        Option("--repeats", "--splits", metavar="N", min=1, help="How often to split each table."),
    ] = None,
    output: Annotated[
        str | None,
        Option(
            "--output", "-o", metavar="FOLDER", help="For tables, figures and the means to resume."
        ),
    ] = None,
    finished: Annotated[
        bool, Option("--finished", help="Run nothing: report the repeats that FOLDER holds.")
    ] = False,
    noisy_tests: Annotated[
        bool, Option("--noisy-tests", help="For dbuboost: put noise into the test folds too.")
    ] = False,
    every_table: Annotated[
        bool, Option("--all", help="Print every table, not only the main ones.")
    ] = False,
    jobs: shared.Jobs = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
) -> None:
    """Rerun a paper's experiment, and print our figures beside its own.

    A full run takes many minutes. With --output, the same command resumes a run that was stopped,
    and a larger --repeats adds to it.

    \b
    Examples:
      rarebird reproduce dbuboost --quick
      rarebird reproduce lnr-keel --splits 20 --output lnr-keel
    """

    def job() -> Summary:
        from rarebird.jobs.reproduce import reproduce_into

        return reproduce_into(
            experiment,
            output,
            n_rounds=repeats,
            quick=quick,
            n_jobs=jobs,
            scheduler=scheduler,
            finished_only=finished,
            noisy_tests=noisy_tests,
        )

    run(job, partial(_describe, every_table), as_json)


def _describe(every_table: bool, page: Page, summary: Summary) -> None:
    page.say(summary["paper"], "bold")
    page.say(f"{summary['extent']} The paper's figures are in brackets.")
    shown = summary["tables"] if every_table else summary["headline"]
    for name in shown:
        table = summary["tables"][name]
        page.heading(table["title"])
        page.table(
            table["text"], ("<" * len(table["keys"])).ljust(len(table["text"][0]), ">"), True
        )
    page.say()
    if len(shown) < len(summary["tables"]):
        page.say(f"--all prints {len(summary['tables']) - len(shown)} more tables.")
    if summary["output"]:
        page.say(f"Wrote every table and figure to {summary['output']}; start with results.md.")
    else:
        page.say("--output FOLDER also writes the figures, and every table as CSV and Markdown.")
