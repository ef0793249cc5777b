"""rarebird resample"""

from typing import Annotated

from typer import Option

from rarebird._wording import counted
from rarebird.cli import options as shared
from rarebird.cli import wording
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary

_LINES_SHOWN = 8


@shared.reads_files
def resample(
    data: shared.Data,
    method: Annotated[
        str, Option(metavar="NAME", help="dbu, lnr, smote, rus or another of `rarebird methods`.")
    ],
    output: shared.Output,
    target: shared.Target = None,
    changes: Annotated[
        str | None, Option(metavar="FILE", help="List the dropped and relabelled rows here.")
    ] = None,
    weight: shared.Weight = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    seed: shared.Seed = DEFAULT_SEED,
    exact: shared.Exact = False,
    as_json: shared.Json = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Drop, relabel or add rows, to train another tool on.

    The output has the input's columns. Kept rows come first, in their order and as they were
    written; made-up rows follow. IDs, free text, weights and ignored columns stay with their rows,
    and do not steer the method.

    \b
    Examples:
      rarebird resample train.csv --target fraud --method smote --output balanced.csv
      rarebird resample train.csv --target fraud --method dbu -o clean.csv --changes gone.csv
    """
    roles = Roles(shared.one_target(target), None, None, weight, ignore or (), keep or ())

    def job() -> Summary:
        from rarebird.jobs.resample import resample_file

        return resample_file(
            data,
            roles,
            options,
            method=method,
            output=output,
            changes=changes,
            seed=seed,
            exact=exact,
        )

    run(job, _describe, as_json, output)


def _describe(page: Page, summary: Summary) -> None:
    before, after = (counted(summary[n], "row") for n in ("rows_before", "rows_after"))
    page.say(f"{summary['method']} turned {before} into {after}.", "bold")
    page.say()
    now = {entry["label"]: entry["rows"] for entry in summary["classes_after"]}
    counts = [
        (entry["label"], f"{entry['rows']:,}", f"{now.get(entry['label'], 0):,}")
        for entry in summary["classes_before"]
    ]
    page.table([(summary["target"], "Before", "After"), *counts], "<>>", header=True)
    page.say()
    for fate in ("dropped", "relabelled", "set_aside"):
        if lines := summary[fate]:
            listed = ", ".join(map(str, lines[:_LINES_SHOWN]))
            more = f" and {len(lines) - _LINES_SHOWN:,} more" * (len(lines) > _LINES_SHOWN)
            place = summary["unit"] + "s" * (len(lines) > 1)
            title = fate.replace("_", " ").capitalize()
            page.say(f"{title} {len(lines):,}: the input's {place} {listed}{more}.")
    if summary["made_up"]:
        page.say(f"Made up {summary['made_up']:,}: they are the last rows of the output.")
    wording.describe_findings(page, summary["findings"])
    page.say()
    wording.describe_output(page, summary, "the rows")
    if summary["changes"]:
        page.say(f"Listed the changed rows in {summary['changes']}.")
    elif summary["dropped"] or summary["relabelled"]:
        page.say("Add --changes FILE to list every changed row.")
    page.say("Train on these rows, but test on others: a score measured on them would mislead.")
