"""The sweep's four kinds of table. No method was tuned on these generators."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

# Each kind's numeric columns, the levels of its text columns, and its share of blanks.
KINDS = {
    "numeric": (30, (), 0),
    "mixed": (12, (2, 3, 5, 8, 12, 20), 0.1),
    "categories": (4, (10, 50, 200, 1000, 5000), 0),
    "wide": (500, (), 0),
}
RARE_SHARE = 0.03


@dataclass
class Table:
    """`X` is an array if it is all numbers. `folder` holds the files that commands read."""

    X: np.ndarray | pd.DataFrame
    y: np.ndarray
    folder: Path

    def head(self, n_rows):
        return Table(self.X[:n_rows], self.y[:n_rows], self.folder / "head")

    def made(self, name, make):
        """Return the path of a file, which `make` writes if it is not there yet."""
        if not (path := self.folder / name).exists():
            self.folder.mkdir(parents=True, exist_ok=True)
            make(unfinished := path.with_stem("unfinished"))
            unfinished.replace(path)
        return path

    @property
    def csv(self):
        import polars as pl

        frame = pd.DataFrame(self.X).rename(columns=lambda name: f"c{name}").assign(target=self.y)
        return self.made("table.csv", lambda path: pl.from_pandas(frame).write_csv(path))


def make_table(kind, n_rows, folder):
    """Columns share eight hidden causes, and the rare rows are the top of a noisy, curved risk."""
    n_numbers, levels, blank_share = KINDS[kind]
    rules, rng = np.random.default_rng(11), np.random.default_rng([12, n_rows])
    causes = rng.standard_normal((n_rows, 8))
    numbers = causes @ rules.normal(size=(8, n_numbers)) / 2
    numbers += rng.standard_normal(numbers.shape)
    numbers[:, ::3] = np.exp(numbers[:, ::3] / 2)
    numbers = numbers.round(4)
    risk = causes[:, 0] + causes[:, 1] * causes[:, 2] + np.abs(causes[:, 3])
    if not levels:
        return Table(numbers, _rarest(risk, rng), folder)
    X = pd.DataFrame(numbers, columns=[f"n{index}" for index in range(n_numbers)])
    for n_levels in levels:
        codes = (n_levels * rng.random(n_rows) ** 3).astype(int)
        risk += rules.normal(scale=0.5, size=n_levels)[codes]
        X[f"t{n_levels}"] = pd.Categorical.from_codes(codes, [f"v{n}" for n in range(n_levels)])
    return Table(X.mask(rng.random(X.shape) < blank_share), _rarest(risk, rng), folder)


def _rarest(risk, rng):
    risk = risk + rng.normal(scale=0.5, size=len(risk))
    return (risk > np.quantile(risk, 1 - RARE_SHARE)).astype(np.int64)
