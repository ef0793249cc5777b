"""rarebird evaluate"""

from rarebird._wording import counted
from rarebird.cli import options as shared
from rarebird.cli import wording
from rarebird.cli.terminal import Page, run
from rarebird.jobs.request import NO_OPTIONS, FileOptions, Summary


@shared.reads_files
def evaluate(
    model: shared.Model,
    data: shared.Data,
    target: shared.Target = None,
    weight: shared.Weight = None,
    group: shared.Group = None,
    goal: shared.NewGoal = None,
    as_json: shared.Json = False,
    options: FileOptions = NO_OPTIONS,
) -> None:
    """Measure a saved model on rows whose labels came later.

    Labels, weights and groups are looked for in the columns that held them in training. Rows with
    no label are counted and set aside.

    \b
    Examples:
      rarebird evaluate fraud.rarebird june_labelled.csv
      rarebird evaluate fraud.rarebird june.csv --target outcome --goal 'recall>=0.9'
    """
    column = shared.one_target(target)

    def job() -> Summary:
        from rarebird.jobs.evaluate import evaluate_file

        return evaluate_file(
            model, data, options, target=column, weight=weight, group=group, goal=goal
        )

    run(job, _describe, as_json)


def _describe(page: Page, summary: Summary) -> None:
    wording.describe_classes(page, summary)
    if summary["unlabelled"]:
        page.say(f"Set aside: {counted(summary['unlabelled'], 'row')} with no label.")
    if summary["weight"]:
        page.say(f"Rows are weighted by {summary['weight']}.")
    wording.describe_estimate(page, summary["estimate"], summary["expected"])
    page.say()
    wording.describe_cut(page, summary)
