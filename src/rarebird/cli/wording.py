"""The parts of a summary that several commands put into words."""

from rarebird._wording import counted, metric_name
from rarebird.cli.terminal import Page
from rarebird.data.findings import MISLEADING
from rarebird.jobs.request import Summary

_REMEDIES = {
    "--keep COLUMN brings a column back": MISLEADING,
    "--ignore COLUMN leaves one out": ("leak",),
}


def describe_classes(page: Page, summary: Summary) -> None:
    """Name the rare class, and say how rare it is."""
    rare, n_rows = summary["rare_class"], summary["rows"]
    n_rare = sum(entry["rows"] for entry in summary["classes"] if entry["label"] == rare)
    others = f", one of {len(summary['classes'])} classes" if len(summary["classes"]) > 2 else ""
    page.say(
        f"Rare class: {summary['target']} = {rare}{others}, in {n_rare:,} of "
        f"{counted(n_rows, 'row')} ({n_rare / n_rows:.1%})."
    )


def describe_estimate(page: Page, estimate: Summary, expected: Summary | None = None) -> None:
    """Give the verdict, then the metrics, beside those `expected` at training if there are any."""
    page.say()
    if not estimate["cases"]:
        alarms = counted(estimate["false_alarms"], "false alarm")
        page.say(f"There was no case to find, and the model raised {alarms}.", "bold")
        return
    page.say(estimate["verdict"], "bold")
    page.say()
    before = expected["metrics"] if expected else {}
    rows = [["", "Value", "95% range", *["Expected"] * bool(before)]]
    for name, metric in estimate["metrics"].items():
        form = ".1%" if name == "alert_rate" else ".3f"
        label = metric_name(name)
        if label.startswith("F") and len(estimate["confusion"]) > 2:
            label += " (mean of the classes)"
        span = f"{metric['low']:{form}} to {metric['high']:{form}}"
        earlier = [f"{before[name]['value']:{form}}"] if name in before else []
        rows.append([label, f"{metric['value']:{form}}", span, *earlier])
    page.table(rows, "<>>>"[: len(rows[0])], header=True)


def describe_cut(page: Page, summary: Summary) -> None:
    """Say which rows are flagged, and for what goal."""
    goal = f", for the goal {summary['goal']}" if summary["goal"] else ""
    if summary["threshold"] is None:
        page.say(f"Cut: none. The classes compete for each row{goal}.")
    elif summary["threshold"] > 1:
        page.say(f"Cut: no row is flagged{goal}.")
    else:
        page.say(f"Cut: a row is flagged from a probability of {summary['threshold']:.4g}{goal}.")


def describe_findings(page: Page, findings: list[Summary]) -> None:
    """List what the checks found, less any warning that is on the screen already."""
    fresh = [f["message"] for f in findings if f["message"] not in page.already_seen]
    kinds = {finding["kind"] for finding in findings}
    remedies = [remedy for remedy, cures in _REMEDIES.items() if kinds.intersection(cures)]
    notes = fresh + ["; ".join(remedies) + "."] * bool(remedies)
    if notes:
        page.heading(
            "About the data" + " (see also the warnings above)" * (len(fresh) < len(findings))
        )
        page.table([("-", note) for note in notes], "<<")


def describe_output(page: Page, summary: Summary, what: str) -> None:
    """Say where a table went, if it went to a file."""
    if summary["output"] not in (None, "-"):
        page.say(f"Wrote {what} to {summary['output']}.")
