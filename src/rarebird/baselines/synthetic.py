"""Samples that hold made-up rows, and the samplers that draw them."""

from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from rarebird._types import ColumnLike, Floats, Ints, Mask, Seed, TableLike
from rarebird.baselines.containers import as_moments, get_cells, set_cells
from rarebird.data.frames import as_frame, library_of
from rarebird.data.schema import Schema
from rarebird.data.training import TrainingData, order_by_size
from rarebird.learners.base import make_rng
from rarebird.methods.sampler_base import Resampling, TableSampler


class Sample(NamedTuple):
    """Output rows. Each comes from one of the input's `rows`, and has its label and weight.

    Where `synthetic` is set, the cells are not that row's but the next row of `made`.
    """

    rows: Ints
    synthetic: Mask
    made: Floats

    @classmethod
    def real(cls, rows: Ints, data: TrainingData) -> "Sample":
        """The sample that holds just these rows."""
        return cls(rows, np.zeros(len(rows), bool), data.X[:0])

    @classmethod
    def made_up(cls, rows: Ints, made: Floats) -> "Sample":
        """The sample of `made` alone, whose rows stem from `rows`."""
        return cls(rows, np.ones(len(rows), bool), made)

    @classmethod
    def joined(cls, parts: Sequence["Sample"]) -> "Sample":
        """One sample after another."""
        return cls._make(map(np.concatenate, zip(*parts, strict=True)))

    def where(self, kept: Mask) -> "Sample":
        """Leave out the rows that are not `kept`."""
        return Sample(self.rows[kept], self.synthetic[kept], self.made[kept[self.synthetic]])

    def of(self, data: TrainingData) -> TrainingData:
        """Build the sample from the table that it was drawn from."""
        sample = data.take(self.rows)
        sample.X[self.synthetic] = self.made
        if data.raw is None or not self.synthetic.any():
            return sample
        assert data.schema is not None
        return replace(sample, raw=self.written_into(sample.raw, data.raw, data.schema, data.X))

    def written_into(
        self, table: TableLike, source: TableLike, schema: Schema, encoded: Floats
    ) -> Any:
        """Put the made-up cells into `table`, which holds the `rows` of the user's `source`.

        `encoded` is `source` under `schema`. A row keeps its own cell in a column that the schema
        leaves out, or parses from another type.
        """
        frame, positions = as_frame(source), np.flatnonzero(self.synthetic)
        if library_of(table) == "scipy":
            cells = table.toarray()
            cells[np.ix_(positions, schema.sources)] = self.made
            return type(table)(cells)
        is_list = isinstance(table, list)
        table = np.array(table, dtype=object) if is_list else table
        for feature, index in enumerate(schema.sources.tolist()):
            column = schema.columns[index]
            before, after = encoded[self.rows[positions], feature], self.made[:, feature]
            changed = np.flatnonzero((before != after) & ~np.isnan(after))
            is_date_part = schema.feature_names[feature] != column.name
            if len(changed) == 0 or is_date_part:
                continue
            cells = after[changed]
            if column.levels:
                # A level is copied from a row that has it, which suits every container's types.
                levels, donors = np.unique(encoded[:, feature], return_index=True)
                cells = get_cells(source, donors[np.searchsorted(levels, cells)], index)
            elif schema.tidy and frame.column(index).kind != column.kind:
                continue
            elif column.kind == "date":
                cells = as_moments(cells)
            elif np.asarray(get_cells(source, self.rows[:1], index)).dtype.kind == "m":
                cells = as_moments(cells / 24) - as_moments(np.zeros(1))
            table = set_cells(table, positions[changed], index, cells)
        return table.tolist() if is_list else table


class SyntheticSampler(TableSampler):
    """A sampler that may make rows up. It returns the containers that it was given.

    `synthetic_mask_` marks the made-up rows of the output. For those, `sample_indices_` holds the
    input row that they stem from, whose pandas index they share.
    """

    random_state: Seed

    @abstractmethod
    def _draw(self, data: TrainingData, rng: np.random.Generator) -> Sample:
        """Check the options and resample rows whose classes go from largest to smallest."""

    def draw(self, data: TrainingData, rng: np.random.Generator) -> Sample:
        """Resample encoded rows."""
        return self._draw(order_by_size(data)[0], rng)

    def _resample(self, data: TrainingData) -> Resampling:
        self._sample = self.draw(data, make_rng(self.random_state))
        self.synthetic_mask_ = self._sample.synthetic
        return Resampling(self._sample.rows)

    def _fit_resample(self, X: TableLike, y: ColumnLike) -> tuple[Any, Any]:
        X_out, y_out = super()._fit_resample(X, y)
        if self.synthetic_mask_.any():
            encoded = self.schema_.encode(as_frame(X))
            X_out = self._sample.written_into(X_out, X, self.schema_, encoded)
        return X_out, y_out
