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

from rarebird._types import Mask
from rarebird.data.profile import sample_step
from rarebird.data.read import OpenTable
from rarebird.data.schema import Column
from rarebird.data.sheet import Sheet, Totals

_BATCH_CELLS = 4_000_000
# Scorers take rows in multiples of this, and a product's last bit can depend on its block.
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


class Excerpt(NamedTuple):
    """What a first pass keeps of one batch: its `sampled` rows, and its witnesses.

    `facts` gives the position among `rows` of the witness to each fact about a column.
    """

    rows: Sheet
    sampled: Mask
    facts: dict[tuple[str, object], int]
    n_limits: dict[str, int]

    @classmethod
    def of(cls, batch: Sheet, start: int, n_rows: int, expect: Mapping[str, Column]) -> "Excerpt":
        """Go through the batch that follows `start` of a table's `n_rows` rows."""
        sampled = np.arange(start, start + len(batch.cells)) % sample_step(n_rows) == 0
        facts: dict[tuple[str, object], int] = {}
        n_limits = {}
        for name, witnesses, n_cells in batch.testimony(expect):
            n_limits[name] = n_cells
            facts |= {(name, fact): row for fact, row in witnesses.items()}
        keep = sampled.copy()
        keep[list(facts.values())] = True
        positions = np.cumsum(keep) - 1
        facts = {fact: int(positions[row]) for fact, row in facts.items()}
        return cls(_copied(batch.take(pl.Series(keep))), sampled[keep], facts, n_limits)


class Survey(NamedTuple):
    """What a first pass keeps of a table.

    `digest` stands for the whole: typing it gives the table's refusals and warnings. It holds the
    `witnesses`, and an even sample of the rows, which `sampled` marks.
    """

    digest: Sheet
    sampled: pl.Series
    witnesses: Sheet

    @classmethod
    def of(cls, excerpts: Iterable[Excerpt]) -> "Survey":
        """Join the excerpts of a table's batches, in order. A fact keeps its first witness."""
        seen: set[tuple[str, object]] = set()
        n_limits: Counter[str] = Counter()
        kept, sampled, telling = [], [], []
        for excerpt in excerpts:
            is_witness = np.zeros_like(excerpt.sampled)
            is_witness[[row for fact, row in excerpt.facts.items() if fact not in seen]] = True
            seen.update(excerpt.facts)
            n_limits.update(excerpt.n_limits)
            keep = excerpt.sampled | is_witness
            kept.append(excerpt.rows.take(pl.Series(keep)))
            sampled.append(excerpt.sampled[keep])
            telling.append(is_witness[keep])
        digest = replace(Sheet.join(kept), totals=Totals(n_limits))
        witnesses = digest.take(pl.Series(np.concatenate(telling)))
        return cls(digest, pl.Series(np.concatenate(sampled)), witnesses)

    def counting_after(self, n_rows: int) -> "Survey":
        """Renumber the witnesses for a batch that counts from 1 after the table's first rows."""
        numbers = self.witnesses.row_numbers - n_rows
        return self._replace(witnesses=replace(self.witnesses, row_numbers=numbers))

    def in_company(self, batch: Sheet) -> tuple[Sheet, slice]:
        """Return a batch among the witnesses, to be typed, and where its own rows lie."""
        numbers = self.witnesses.row_numbers
        before = self.witnesses.take(numbers < batch.row_numbers[0])
        after = self.witnesses.take(numbers > batch.row_numbers[-1])
        start = len(before.cells)
        joined = replace(Sheet.join([before, batch, after]), totals=Totals({}, self.digest))
        return joined, slice(start, start + len(batch.cells))


def survey(table: OpenTable, expect: Mapping[str, Column]) -> Survey:
    """Go through a table whose columns in `expect` are to be read as those of a model."""

    def excerpts() -> Iterator[Excerpt]:
        start = 0
        for batch in batches_of(table):
            yield Excerpt.of(batch, start, table.n_rows, expect)
            start += len(batch.cells)

    return Survey.of(excerpts())


def _copied(sheet: Sheet) -> Sheet:
    """Copy the cells, since a few rows of text would keep their whole batch in memory."""
    return replace(sheet, cells=pl.read_ipc(sheet.cells.write_ipc(None).getvalue()))
