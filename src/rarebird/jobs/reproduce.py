"""Rerunning a paper's experiment, into a folder of tables and figures."""

from pathlib import Path
from typing import Any

from rarebird.jobs.cluster import fits_on
from rarebird.jobs.request import Summary
from rarebird.papers.experiments import reproduce
from rarebird.report.paper_files import write_reproduction


def reproduce_into(
    name: str,
    folder: str | None,
    scheduler: str | None = None,
    n_jobs: int | None = None,
    **options: Any,
) -> Summary:
    """Run an experiment, and write its files if there is a `folder`. `options` are reproduce's."""
    if scheduler is not None and options.get("finished_only"):
        raise ValueError("--finished runs nothing, so leave --scheduler out.")
    with fits_on(scheduler, n_jobs) as n_at_once:
        result = reproduce(name, folder=folder, n_jobs=n_at_once, **options)
    files = [] if folder is None else write_reproduction(result, Path(folder))
    return {
        "experiment": name,
        "paper": result.paper,
        "extent": result.extent,
        "rounds": result.n_rounds,
        "headline": list(result.headline),
        "tables": {
            table.name: {
                "title": table.title,
                "keys": table.cells.columns[: table.n_keys],
                "cells": table.cells.to_dicts(),
                "text": table.text_rows(),
            }
            for table in result.tables
        },
        "output": folder,
        "files": [str(path) for path in files],
    }
