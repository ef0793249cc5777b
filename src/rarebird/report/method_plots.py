"""Plots of what DBU and LNR did to a table."""

from typing import TYPE_CHECKING, Any

import numpy as np
from matplotlib.axes import Axes

from rarebird._types import ColumnLike, Floats, Mask, TableLike
from rarebird.data.frames import as_frame, library_of
from rarebird.data.labels import match_labels
from rarebird.data.schema import Schema
from rarebird.data.training import check_length
from rarebird.learners.dense import fit_dense_encoding
from rarebird.methods.dbu import Role
from rarebird.report.canvas import (
    BLUE,
    GOLD,
    GREEN,
    GREY,
    ORANGE,
    PINK,
    PURPLE,
    TEAL,
    axis_or_new,
    plain_text,
)

if TYPE_CHECKING:
    from rarebird.methods.dbu_search import DBUMixin
    from rarebird.methods.lnr import LNRClassifier, LNRSampler

# More points of one kind would only hide each other.
_MAX_POINTS = 5000
_ROLE_STYLES = {
    Role.USEFUL: {"color": GREY, "marker": "o", "s": 12, "alpha": 0.6, "linewidths": 0},
    Role.CENTRAL: {"color": BLUE, "marker": "^", "s": 34, "linewidths": 0},
    Role.NOISE: {"color": ORANGE, "marker": "x", "s": 26},
}
_CLASS_COLORS = (BLUE, GREEN, PURPLE, GOLD, TEAL, PINK)


def plot_decision_graph(
    dbu: "DBUMixin", ax: Axes | None = None, *, rows: ColumnLike = None
) -> Axes:
    """Draw each row's similarity δ against its density ρ, marked by the role that DBU gave it.

    `dbu` is a fitted DBUSampler or DBUBoostClassifier. Both measures are taken within a class, so
    pass a mask such as `rows=(y == 0)` to see one class alone.
    """
    _check_fitted(dbu, "roles_", "DBUSampler or DBUBoostClassifier")
    shown = dbu.density_ > 0  # A row of weight 0 took no part.
    if rows is not None:
        mask = np.asarray(rows)
        if mask.dtype != bool or mask.shape != shown.shape:
            raise ValueError(f"rows must be a boolean mask of the {len(shown):,} fitted rows.")
        shown &= mask
    ax = axis_or_new(ax)
    points = np.column_stack([dbu.density_, dbu.similarity_])
    for role, style in _ROLE_STYLES.items():
        _scatter(ax, points, shown & (dbu.roles_ == role), role.name.capitalize(), style)
    densities = dbu.density_[shown]
    if len(densities) and densities.max() > 30 * densities.min():
        ax.set_xscale("log")
    ax.set(xlabel="Density ρ", ylabel="Similarity coefficient δ")
    ax.legend(loc="upper left")
    return ax


def plot_flips(
    lnr: "LNRSampler | LNRClassifier", X: TableLike, y: ColumnLike, ax: Axes | None = None
) -> Axes:
    """Map the rows that `lnr` was fitted on by their given labels, and ring those that it flipped.

    Two complete numeric columns are drawn as they are, and one against the chance of a flip. Any
    other table is projected on its first two principal components.
    """
    _check_fitted(lnr, "flipped_indices_", "LNRSampler or LNRClassifier")
    codes, rates = match_labels(y, lnr.classes_), lnr.flip_rates_
    # A row has no chance of flipping to its own class, which exposes labels in another order.
    if len(codes) != len(rates) or rates[np.arange(len(codes)), codes].any():
        raise ValueError("These are not the labels that LNR was fitted on. Pass the same X and y.")
    points, names = _project(X)
    check_length("y", codes, len(points))
    if len(names) == 1:
        points, names = np.column_stack([points, rates.sum(axis=1)]), [*names, "Chance of a flip"]
    ax = axis_or_new(ax)
    for place, code in enumerate(np.argsort(-np.bincount(codes), kind="stable")):
        color = _CLASS_COLORS[(place - 1) % len(_CLASS_COLORS)] if place else GREY
        style = {"color": color, "s": 14, "alpha": 0.85 if place else 0.45, "linewidths": 0}
        _scatter(ax, points, codes == code, f"Labelled {plain_text(lnr.classes_[code])}", style)
    flipped = np.isin(np.arange(len(codes)), lnr.flipped_indices_)
    _scatter(ax, points, flipped, "Flipped", {"facecolors": "none", "edgecolors": ORANGE, "s": 52})
    ax.set(xlabel=names[0], ylabel=names[1])
    ax.legend(loc="best")
    return ax


def _check_fitted(estimator: object, attribute: str, wanted: str) -> None:
    if not hasattr(estimator, attribute):
        raise ValueError(f"This plot needs a fitted {wanted}; got {estimator!r}.")


def _scatter(ax: Axes, points: Floats, shown: Mask, name: str, style: dict[str, Any]) -> None:
    rows = np.flatnonzero(shown)
    drawn = np.random.default_rng(0).permutation(rows)[:_MAX_POINTS]
    ax.scatter(*points[np.sort(drawn)].T, label=f"{name} ({len(rows):,})", **style)


def _project(X: TableLike) -> tuple[Floats, list[str]]:
    """Return one or two coordinates for each row, and their names."""
    from sklearn.decomposition import PCA

    if library_of(X) == "scipy" and min(X.shape) > 2:
        features = X.astype(np.float64)
    else:
        frame = as_frame(X)
        schema = Schema.infer(frame)
        matrix = schema.encode(frame)
        numeric = all(column.kind == "number" for column in schema.columns)
        if numeric and matrix.shape[1] <= 2 and not np.isnan(matrix).any():
            return matrix, [plain_text(name) for name in schema.feature_names]
        features = fit_dense_encoding(matrix, schema.n_values).scores(matrix)
    pca = PCA(min(2, features.shape[1]), random_state=0).fit(features)
    return pca.transform(features), [
        f"Principal component {number} ({share:.0%} of the variance)"
        for number, share in enumerate(pca.explained_variance_ratio_, 1)
    ]
