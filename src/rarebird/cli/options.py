"""The arguments and options that commands share."""

import inspect
from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

import typer
from typer import Argument, Option

from rarebird.jobs.request import FileOptions


def _column(help: str) -> Any:
    return Option(metavar="COLUMN", help=help)


def _file(help: str) -> Any:
    return Option("--output", "-o", metavar="FILE", help=help)


_FORMATS = "Its name chooses the format: .csv, .tsv, .xlsx, .parquet, .arff or .dat."

# Paths are strings, since Path would turn "./-" into "-" and drop the slash of "folder/".
Data = Annotated[
    str,
    Argument(
        metavar="DATA",
        help="CSV, TSV, xlsx, ARFF, KEEL, Parquet or a folder of it; - for standard input.",
    ),
]
Model = Annotated[str, Argument(metavar="MODEL", help="A file saved by fit --model.")]
Output = Annotated[str, _file(f"The file to write, or - for standard output. {_FORMATS}")]
OptionalOutput = Annotated[str | None, _file(f"Also write the table to this file. {_FORMATS}")]
# A list, because the parser would otherwise keep the last of two targets in silence.
Target = Annotated[
    list[str] | None, _column("The column of labels. ARFF and KEEL files name their own.")
]
Group = Annotated[
    str | None, _column("Rows that share a value, such as a patient, are checked together.")
]
Time = Annotated[str | None, _column("Dates or numbers. No check trains on its own future.")]
Weight = Annotated[str | None, _column("How much each row counts.")]
Ignore = Annotated[list[str] | None, _column("Leave a column out. Repeat it, or write a,b.")]
Keep = Annotated[
    list[str] | None, _column("Use a column although it looks like an ID, free text or a leak.")
]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same result.")
]
Goal = Annotated[
    str,
    Option(
        "--goal", metavar="GOAL", help="What the cut should achieve. fit --help lists the goals."
    ),
]
RareClass = Annotated[
    str | None, Option(metavar="LABEL", help="The class to find; by default the smallest.")
]
Jobs = Annotated[
    int | None, Option(metavar="N", min=1, help="Fits at once; by default one for each core.")
]
Scheduler = Annotated[
    str | None,
    Option(metavar="ADDRESS", help="Work on this Dask cluster; local starts one on this machine."),
]
NewGoal = Annotated[
    str | None,
    Option("--goal", metavar="GOAL", help="Move the cut to serve another goal. See fit --help."),
]
Exact = Annotated[
    bool, Option("--exact", help="For dbu and dbuboost: exact neighbours, however many rows.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON, and nothing else.")]


def one_target(targets: list[str] | None) -> str | None:
    """Return the one column given as --target, if any."""
    if targets and len(set(targets)) > 1:
        raise typer.BadParameter(
            "a model learns one column. Choose one, and leave the others out with --ignore.",
            param_hint="--target",
        )
    return targets[0] if targets else None


def _file_options(
    delimiter: Annotated[
        str | None, Option(metavar="CHAR", help="What separates columns: one character, or tab.")
    ] = None,
    decimal: Annotated[
        str | None, Option(metavar=".|,", help="The decimal mark, for cells such as 1.234.")
    ] = None,
    day_first: Annotated[
        bool | None, Option("--day-first/--month-first", help="How to read 01/02/2024.")
    ] = None,
    missing: Annotated[
        list[str] | None, Option(metavar="TEXT", help="A further spelling of a blank. Repeatable.")
    ] = None,
    header_row: Annotated[
        int | None, Option(metavar="N", min=0, help="The line of column names; 0 for none.")
    ] = None,
    sheet: Annotated[
        str | None, Option(metavar="NAME", help="An xlsx sheet's name, or its number from 1.")
    ] = None,
    encoding: Annotated[
        str | None, Option(metavar="NAME", help="If not UTF-8, UTF-16 or Windows-1252.")
    ] = None,
) -> FileOptions:
    mark: Any = decimal  # The reader checks it.
    return FileOptions(encoding, delimiter, mark, day_first, sheet, header_row, missing or ())


def reads_files(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options for reading a file. It receives them as `options`."""
    own = inspect.signature(command).parameters
    shared = inspect.signature(_file_options).parameters

    @wraps(command)
    def with_options(**arguments: Any) -> None:
        options = _file_options(**{name: arguments.pop(name) for name in shared})
        command(**arguments, options=options)

    parameters = [p for p in (*own.values(), *shared.values()) if p.name != "options"]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    return with_options
