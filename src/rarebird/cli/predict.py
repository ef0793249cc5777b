"""rarebird predict"""

from typing import Annotated

from typer import Option

from rarebird._wording import counted
from rarebird.cli import options as shared
from rarebird.cli import wording
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import NO_OPTIONS, FileOptions, Summary

_N_REASONS = 3


@shared.reads_files
def predict(
    model: shared.Model,
    data: shared.Data,
    output: shared.Output,
    reasons: Annotated[
        bool, Option("--reasons", help="Add the three values that did most to decide each row.")
    ] = False,
    goal: shared.NewGoal = None,
    scheduler: shared.Scheduler = None,
    as_json: shared.Json = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Score new rows with a saved model.

    The output has the input's rows and columns, then `prediction` and the rare class's
    `probability`. With more than two classes, a probability for each class follows. With
    --scheduler, the output is a new folder of Parquet files.

    \b
    Examples:
      rarebird predict fraud.rarebird june.csv --output scored.csv
      rarebird predict fraud.rarebird june.xlsx --output scored.xlsx --reasons --goal budget=2%
      gunzip -c june.csv.gz | rarebird predict fraud.rarebird - --output - | head
      rarebird predict fraud.rarebird june/ --output scored/ --scheduler local
    """

    def job() -> Summary:
        n_reasons = _N_REASONS * reasons
        if scheduler is not None:
            from rarebird.jobs.predict_folder import predict_folder

            return predict_folder(
                model, data, output, options, scheduler, goal=goal, n_reasons=n_reasons
            )
        from rarebird.jobs.predict import predict_file

        return predict_file(model, data, output, options, goal=goal, n_reasons=n_reasons)

    run(job, _describe, as_json, output)


def _describe(page: Page, summary: Summary) -> None:
    n_flagged, n_rows = summary["flagged"], summary["rows"]
    page.say(
        f"Flagged {n_flagged:,} of {counted(n_rows, 'row')} ({n_flagged / n_rows:.1%}) as "
        f"{summary['rare_class']}.",
        "bold",
    )
    wording.describe_cut(page, summary)
    wording.describe_output(page, summary, "the scored rows")
