"""LightGBM as a classifier, kept as a flat forest."""

import re
from typing import Any

import numpy as np

from rarebird._compiled import thread_count
from rarebird._types import Array, Seed
from rarebird.data.training import TrainingData, order_by_size
from rarebird.learners.base import TableClassifier, check_number
from rarebird.scoring.forest import BLANK, FEATURE, LEFT, LEVELS_COUNT, LEVELS_START, RIGHT, Forest
from rarebird.scoring.links import Softmax
from rarebird.scoring.scorer import Chain, Scorer

# The bits of LightGBM's `decision_type`.
_IS_CATEGORY, _BLANK_GOES_LEFT, _MET_BLANKS = 1, 2, 8
_ROUGH_RATE, _ROUGH_ROUNDS, _ROUGH_COLUMNS = 0.3, 30, 50


class LightGBMClassifier(TableClassifier):
    """LightGBM with its usual defaults, on raw tables, in a form that `save` can store."""

    def __init__(
        self,
        n_estimators: int = 100,
        learning_rate: float = 0.1,
        num_leaves: int = 31,
        min_child_samples: int = 20,
        random_state: Seed = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.learning_rate = learning_rate
        self.num_leaves = num_leaves
        self.min_child_samples = min_child_samples
        self.random_state = random_state

    def fit_scorer(
        self, data: TrainingData, rng: np.random.Generator, rough: bool = False
    ) -> Scorer:
        """`rough` trains a stand-in for searches: fewer and longer steps, on coarser columns."""
        check_number("n_estimators", self.n_estimators, 1, whole=True)
        check_number("learning_rate", self.learning_rate, 1e-6)
        check_number("num_leaves", self.num_leaves, 2, 131_072, whole=True)
        check_number("min_child_samples", self.min_child_samples, 0, whole=True)
        data, order = order_by_size(data)
        options = {
            "learning_rate": self.learning_rate,
            "num_leaves": self.num_leaves,
            "min_data_in_leaf": self.min_child_samples,
            # Threads cost more than they save on a small table.
            "num_threads": thread_count() if data.X.size > 200_000 else 1,
        }
        n_rounds = self.n_estimators
        if rough:
            stride = np.clip(_ROUGH_RATE / self.learning_rate, 1, max(n_rounds / _ROUGH_ROUNDS, 1))
            n_rounds = round(n_rounds / stride)
            options |= {
                "learning_rate": stride * self.learning_rate,
                "max_bin": 31,
                "feature_fraction": np.clip(_ROUGH_COLUMNS / data.X.shape[1], 0.2, 1),
            }
        return Chain((_train(data, n_rounds, options, rng), Softmax(order)))


def _train(
    data: TrainingData, n_rounds: int, options: dict[str, Any], rng: np.random.Generator
) -> Forest:
    import lightgbm

    n_outputs = 1 if data.n_classes == 2 else data.n_classes
    options = {
        "objective": "binary" if n_outputs == 1 else "multiclass",
        "num_class": n_outputs,
        "seed": int(rng.integers(2**31)),
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "feature_pre_filter": False,
        "verbosity": -1,
        **options,
    }
    table = lightgbm.Dataset(
        data.X,
        data.y,
        weight=data.weights if (data.weights != 1).any() else None,
        categorical_feature=np.flatnonzero(data.n_values).tolist(),
        params=options,
    )
    booster = lightgbm.Booster(options, table)
    for _ in range(n_rounds):
        booster.update()
    return read_forest(booster.model_to_string(), n_outputs)


def read_forest(text: str, n_outputs: int) -> Forest:
    """Convert LightGBM's text model. Each field is read for all trees at once."""

    def field(name: str, dtype: type) -> Array:
        return np.array(" ".join(re.findall(rf"\n{name}=(.*)", text)).split(), dtype=dtype)

    n_leaves = field("num_leaves", np.int64)
    first_leaf = np.cumsum(n_leaves) - n_leaves
    first_node = first_leaf - np.arange(len(n_leaves))
    tree_of_node = np.repeat(np.arange(len(n_leaves)), n_leaves - 1)
    nodes = np.zeros((len(tree_of_node), 6), dtype=np.int32)
    nodes[:, FEATURE] = field("split_feature", np.int64)
    for side, name in ((LEFT, "left_child"), (RIGHT, "right_child")):
        child = field(name, np.int64)
        nodes[:, side] = child + np.where(
            child < 0, -first_leaf[tree_of_node], first_node[tree_of_node]
        )
    thresholds, kind = field("threshold", np.float64), field("decision_type", np.int64)
    is_category = kind & _IS_CATEGORY > 0
    # LightGBM reads a blank as 0 in a column that had none in training.
    blank_left = np.where(kind & _MET_BLANKS, kind & _BLANK_GOES_LEFT > 0, thresholds >= 0)
    nodes[:, BLANK] = np.where(blank_left & ~is_category, nodes[:, LEFT], nodes[:, RIGHT])

    # A category's left levels are a bit set in 32-bit words; each tree's bounds restart at 0.
    n_words = np.diff(field("cat_boundaries", np.int64))
    n_levels = 32 * n_words[n_words > 0]
    nodes[is_category, LEVELS_COUNT] = n_levels
    nodes[is_category, LEVELS_START] = np.cumsum(n_levels) - n_levels
    words = field("cat_threshold", np.int64).astype("<u4")
    left_levels = np.unpackbits(words.view(np.uint8), bitorder="little").astype(np.bool_)

    leaves = np.zeros((n_leaves.sum(), n_outputs), dtype=np.float32)
    output_of_leaf = np.repeat(np.arange(len(n_leaves)) % n_outputs, n_leaves)
    leaves[np.arange(len(leaves)), output_of_leaf] = field("leaf_value", np.float64)
    roots = np.where(n_leaves > 1, first_node, ~first_leaf).astype(np.int32)
    return Forest(roots, nodes, thresholds, left_levels, leaves)
