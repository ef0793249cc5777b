"""A sample that stands for a table in parts: its rare rows, and common ones that look like them.

A pilot model scores every row, and a common row's chance of being drawn rises with its score. The
chances are known, so weighting each row by one over its chance gives the whole table's totals.
"""

import warnings
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.optimize import brentq
from sklearn.utils.validation import has_fit_parameter

from rarebird._types import Array, Floats, Ints, Mask, TableLike
from rarebird.baselines.logistic import LogisticClassifier
from rarebird.data.frames import take_rows
from rarebird.data.labels import match_labels
from rarebird.distributed.census import Census, LabelReader, take_census
from rarebird.distributed.draws import Chances, Drawn, Plan, draw, for_pilot, hardness, scout
from rarebird.distributed.parts import Parts, join
from rarebird.learners.base import check_number, make_rng
from rarebird.learners.lightgbm_classifier import LightGBMClassifier
from rarebird.metrics.decision import rarest_class
from rarebird.rare.classifier import RareClassifier

_USUAL_ROWS, _FEWEST_USUAL_ROWS, _USUAL_CELLS = 300_000, 20_000, 20_000_000
_FEWEST_ROWS, _FEWEST_OF_A_CLASS = 1000, 50
# The pilot's rows cannot check the model, so it gets no more than this share of a class.
_PILOT_SHARE = 0.1
_PILOT_RARE_ROWS, _PILOT_COMMON_ROWS, _FEWEST_PILOT_ROWS = 2000, 20_000, 8
_TRIAL_ROWS = 30_000
# Half of a common class's quota is drawn evenly, which bounds the weights if the pilot is wrong.
_EVEN_PART = 0.5
# No row is more than this many times as likely as the average, so that the trial rows can tell
# how large the sample will be.
_MAX_FAVOUR = 200


class Sample(NamedTuple):
    """The drawn rows, in the table's order. `rare` is a class number."""

    census: Census
    rare: int
    drawn: Drawn

    @property
    def labels(self) -> Array:
        """Each row's label, spelled one way."""
        return self.census.classes[self.drawn.y]

    @property
    def weights(self) -> Floats:
        """One over each row's chance, scaled so that the rows that can check fill each class."""
        _, _, y, chances, taught, _ = self.drawn
        totals = np.bincount(y, ~taught / chances, len(self.census.sizes))
        return np.asarray(self.census.sizes[y] / totals[y] / chances)

    @property
    def is_whole(self) -> bool:
        """Whether every labelled row was drawn."""
        return bool(len(self.drawn.y) == self.census.sizes.sum())


def draw_sample(
    model: RareClassifier,
    parts: Parts,
    target: Any,
    features: list[Any],
    sides: Sequence[Any] = (),
    max_rows: int | None = None,
    read_labels: LabelReader = list,
) -> Sample:
    """Draw about `max_rows` rows for `model` to learn from, with the `sides` columns too."""
    check_number("max_rows", max_rows, _FEWEST_ROWS, whole=True, words=[None])
    usual = min(_USUAL_ROWS, max(_USUAL_CELLS // len(features), _FEWEST_USUAL_ROWS))
    census = take_census(parts, target, read_labels)
    rare = rarest_class(census.sizes)
    if model.rare_class is not None:
        rare = int(match_labels([model.rare_class], census.classes)[0])
    shares = _quotas(census.sizes, max_rows or usual) / census.sizes
    seed = int(make_rng(model.random_state).integers(2**31))
    plan = Plan(census, target, features, seed, Chances.even(shares), np.zeros(len(shares)))
    wanted = {*features, *sides, target}
    columns = [name for name in parts.columns if name in wanted]

    def run(step: Callable[..., Drawn], plan: Plan) -> Drawn:
        return _gather(parts.map(step, columns, plan, "Scouting" if step is scout else "Drawing"))

    common = (shares < 1) & (np.arange(len(shares)) != rare)
    if common.any() and _honours_weights(model.estimator):
        plan = _with_pilot(plan, common, model.keep_columns, run)
    return Sample(census, rare, run(draw, plan))


def _honours_weights(estimator: Any) -> bool:
    """Tell whether weights can undo an uneven draw. Methods that resample rows ignore them."""
    if estimator is None or isinstance(estimator, LightGBMClassifier | LogisticClassifier):
        return True
    resamples = type(estimator).__module__.partition(".")[0] in ("rarebird", "imblearn")
    return not resamples and has_fit_parameter(estimator, "sample_weight")


def _quotas(sizes: Ints, max_rows: int) -> Floats:
    """Share out the rows: two thirds to the largest class, and what a class leaves to the rest."""
    claims = np.where(np.arange(len(sizes)) == sizes.argmax(), 2.0 * (len(sizes) - 1), 1.0)
    if sizes.sum() <= max_rows:
        return sizes.astype(np.float64)
    unit = brentq(lambda unit: np.minimum(sizes, unit * claims).sum() - max_rows, 0, sizes.max())
    return np.asarray(np.minimum(sizes, np.maximum(unit * claims, _FEWEST_OF_A_CLASS)))


def _with_pilot(
    plan: Plan, common: Mask, keep_columns: Sequence[str], run: Callable[..., Drawn]
) -> Plan:
    """Favour the `common` rows that a pilot takes for others, if one can be trained."""
    sizes, shares = plan.census.sizes, plan.chances.base
    wanted = np.where(common, _PILOT_COMMON_ROWS / common.sum(), _PILOT_RARE_ROWS / (~common).sum())
    pilot_shares = np.minimum(_PILOT_SHARE, wanted / sizes) * (sizes >= _FEWEST_OF_A_CLASS)
    if (pilot_shares * sizes)[~common].sum() < _FEWEST_PILOT_ROWS:
        return plan
    scouting = Chances.even(pilot_shares + common * _TRIAL_ROWS / common.sum() / sizes)
    rows, _, y, _, taught, _ = run(
        scout, plan._replace(chances=scouting, pilot_shares=pilot_shares)
    )
    X = rows[plan.features]
    trees = LightGBMClassifier(40, 0.12, num_leaves=15, min_child_samples=40)
    model = RareClassifier(estimator=trees, keep_columns=keep_columns, n_folds=2)
    try:
        with warnings.catch_warnings(action="ignore"):
            model.set_params(random_state=plan.seed)
            model.fit(for_pilot(take_rows(X, np.flatnonzero(taught))), ~common[y[taught]])
        pilot = replace(model.predictor_, profile=None, held_out=None)
        scores = hardness(pilot, X)
    except ValueError:
        # An even draw needs no pilot. If the fault is the table's, the fit itself will name it.
        return plan
    chances = Chances(
        np.where(common, _EVEN_PART * shares, shares),
        np.zeros(len(sizes)),
        np.where(common, np.minimum(_MAX_FAVOUR * shares, 1), shares),
    )
    for code in np.flatnonzero(common):
        chances.slope[code] = _slope(
            scores[(y == code) & ~taught], shares[code], chances.ceiling[code]
        )
    return plan._replace(chances=chances, pilot_shares=pilot_shares, pilot=pilot)


def _slope(scores: Floats, share: float, ceiling: float) -> float:
    """Find how fast chances must rise with these scores for their mean to be `share`."""

    def excess(slope: float) -> float:
        return float(np.minimum(_EVEN_PART * share + slope * scores, ceiling).mean() - share)

    return float(brentq(excess, 0, 1 / scores.min()))


def _gather(draws: list[Drawn]) -> Drawn:
    tables: Sequence[TableLike]
    tables, positions, y, chances, taught, sizes = zip(*draws, strict=True)
    starts = np.cumsum(sizes) - sizes
    positions = tuple(own + start for own, start in zip(positions, starts, strict=True))
    arrays = [np.concatenate(field) for field in (positions, y, chances, taught)]
    return Drawn(join(tables), arrays[0], arrays[1], arrays[2], arrays[3], sum(sizes))
