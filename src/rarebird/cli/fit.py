"""rarebird fit"""

import shlex
from typing import Annotated

from typer import Option

from rarebird.cli import options as shared
from rarebird.cli import wording
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import DEFAULT_SEED, NO_OPTIONS, FileOptions, Roles, Summary

_COLUMNS_SHOWN = 8
_LEAST_SHARE = 0.005


@shared.reads_files
def fit(
    data: shared.Data,
    target: shared.Target = None,
    model: Annotated[str | None, Option(metavar="FILE", help="Save the model here.")] = None,
    report: Annotated[
        str | None, Option(metavar="FILE.html", help="Write a page to show a colleague.")
    ] = None,
    goal: shared.Goal = "f1",
    method: Annotated[str, Option(metavar="NAME", help="One of `rarebird methods`.")] = "rare",
    rare_class: shared.RareClass = None,
    group: shared.Group = None,
    time: shared.Time = None,
    weight: shared.Weight = None,
    ignore: shared.Ignore = None,
    keep: shared.Keep = None,
    seed: shared.Seed = DEFAULT_SEED,
    exact: shared.Exact = False,
    scheduler: shared.Scheduler = None,
    sample_rows: Annotated[
        int | None,
        Option(metavar="N", min=1000, help="With --scheduler, about how many rows to train on."),
    ] = None,
    as_json: shared.Json = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Train a model, and estimate how it will do on new rows.

    \b
    Goals (keep the quotes, or the shell takes > for a redirection):
      f1, f2, f0.5           balance cases found against alerts right; f2 favours finding
      'recall>=0.9'          find 90% of the cases, with the fewest false alarms
      'precision>=0.8'       find the most cases, with 80% of alerts right
      cost:fn=10,fp=1        a missed case costs ten false alarms
      budget=5%              flag 5% of the rows
      balanced_accuracy, gmean, mcc

    \b
    Examples:
      rarebird fit claims.csv --target fraud --model fraud.rarebird --report fraud.html
      rarebird fit visits.xlsx --target relapse --group patient --goal 'recall>=0.9'
      rarebird fit yeast4.dat --method dbuboost
      rarebird fit payments/ --target fraud --model fraud.rarebird --scheduler tcp://head:8786
    """
    roles = Roles(shared.one_target(target), group, time, weight, ignore or (), keep or ())

    def job() -> Summary:
        from rarebird.jobs.fit import fit_file

        return fit_file(
            data,
            roles,
            options,
            method=method,
            goal=goal,
            rare_class=rare_class,
            seed=seed,
            exact=exact,
            model=model,
            report=report,
            scheduler=scheduler,
            sample_rows=sample_rows,
        )

    run(job, _describe, as_json)


def describe_fit(page: Page, summary: Summary) -> None:
    """Say what was learned, and how well."""
    wording.describe_classes(page, summary)
    manner = f", each {summary['group']} kept whole" if summary["group"] else ""
    manner += f", always later in {summary['time']}" if summary["time"] else ""
    manner += f", weighted by {summary['weight']}" if summary["weight"] else ""
    page.say(f"Method: {summary['method']}. Checked on rows held out from training{manner}.")
    wording.describe_estimate(page, summary["estimate"])
    page.say()
    wording.describe_cut(page, summary)
    shares = list(summary["importance"].items())[:_COLUMNS_SHOWN]
    if rows := [(name, f"{share:.0%}") for name, share in shares if share > _LEAST_SHARE]:
        page.heading("Columns that matter")
        page.table(rows, "<>")
    wording.describe_findings(page, summary["findings"])


def _describe(page: Page, summary: Summary) -> None:
    describe_fit(page, summary)
    page.say()
    if summary["report"]:
        page.say(f"Wrote the report to {summary['report']}.")
    if summary["model"]:
        page.say(f"Saved the model to {summary['model']}. To score new rows:")
        page.command(
            f"rarebird predict {shlex.quote(summary['model'])} NEW.csv --output scored.csv"
        )
    else:
        page.say("The model was not saved. Add --model FILE to keep it.")
