"""A table of any length in batches, whose cells are read as they are in the whole table.

How a column is read can rest on a single cell anywhere in it: one 13/02/2024 puts the day first.
So a first pass finds such witnesses, and each batch is then typed in their company.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import polars as pl

from rarebird.data.profile import sample_step
from rarebird.data.read import OpenTable
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet, Totals

_BATCH_CELLS = 4_000_000
# Scorers take rows in blocks of this many, and a product's last bit can depend on its block.
_BLOCK_ROWS = 1024


def batches_of(table: OpenTable) -> Iterator[Sheet]:
    """Yield the rows in batches whose size depends only on the number of columns."""
    waiting: list[Sheet] = []
    for part in table.parts():
        size = (_BATCH_CELLS // part.cells.width // _BLOCK_ROWS + 1) * _BLOCK_ROWS
        rest = Sheet.join([*waiting, part])
        while len(rest.cells) >= size:
            yield rest.take(slice(size))
            rest = rest.take(slice(size, None))
        waiting = [rest] if len(rest.cells) else []
    yield from waiting


class Survey(NamedTuple):
    """What a first pass keeps of a table.

    `digest` stands for the whole: typing it gives the table's refusals and warnings. It holds the
    `witnesses`, and an even sample of the rows, which `sampled` marks.
    """

    digest: Sheet
    sampled: pl.Series
    witnesses: Sheet

    def in_company(self, batch: Sheet) -> tuple[Sheet, slice]:
        """Return a batch among the witnesses, to be typed, and where its own rows lie."""
        numbers = self.witnesses.row_numbers
        before = self.witnesses.take(numbers < batch.row_numbers[0])
        after = self.witnesses.take(numbers > batch.row_numbers[-1])
        start = len(before.cells)
        joined = replace(Sheet.join([before, batch, after]), totals=Totals({}, self.digest))
        return joined, slice(start, start + len(batch.cells))


def survey(batches: Iterable[Sheet], n_rows: int, expect: Mapping[str, Column]) -> Survey:
    """Go through a table whose columns in `expect` are to be read as those of a model."""
    step, start = sample_step(n_rows), 0
    seen: set[tuple[str, object]] = set()
    n_limits: Counter[str] = Counter()
    kept, sampled, telling = [], [], []
    for batch in batches:
        is_sampled = np.arange(start, start + len(batch.cells)) % step == 0
        is_witness = np.zeros_like(is_sampled)
        for name, witnesses, n_cells in batch.testimony(expect):
            n_limits[name] += n_cells
            for fact, row in witnesses.items():
                is_witness[row] |= (name, fact) not in seen
                seen.add((name, fact))
        keep = is_sampled | is_witness
        kept.append(_copied(batch.take(pl.Series(keep))))
        sampled.append(is_sampled[keep])
        telling.append(is_witness[keep])
        start += len(batch.cells)
    digest = replace(Sheet.join(kept), totals=Totals(n_limits))
    witnesses_only = digest.take(pl.Series(np.concatenate(telling)))
    return Survey(digest, pl.Series(np.concatenate(sampled)), witnesses_only)


def _copied(sheet: Sheet) -> Sheet:
    """Copy the cells, since a few rows of text would keep their whole batch in memory."""
    return replace(sheet, cells=pl.read_ipc(sheet.cells.write_ipc(None).getvalue()))
