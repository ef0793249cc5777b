"""Scoring a Dask DataFrame, lazily."""

from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from rarebird.data.frames import as_frame
from rarebird.distributed.parts import check_frame, share
from rarebird.distributed.witnesses import Witnesses, find_witnesses, with_witnesses
from rarebird.scoring.columns import prediction_columns
from rarebird.scoring.predictor import Predictor


def predict(model: Any, frame: Any) -> Any:
    """Return a lazy frame of `prediction` and `probability`, with `frame`'s index and partitions.

    With more than two classes, a probability for each class follows. `model` is a fitted rarebird
    classifier, or one from `load`. Each worker fetches it once.
    """
    check_frame(frame)
    predictor = model if isinstance(model, Predictor) else getattr(model, "predictor_", None)
    if not isinstance(predictor, Predictor):
        raise ValueError(
            f"This needs a fitted or loaded rarebird model, which this {type(model).__name__} is "
            "not. For another classifier, fit RareClassifier(estimator=...)."
        )
    # One partition, such as one month, may well differ from the whole, so drift is not checked.
    predictor = replace(predictor, profile=None, held_out=None)
    names = as_frame(pd.DataFrame(columns=frame.columns))
    if predictor.schema.named and names.names and not predictor.scorer.takes_raw:
        # A column that is missing is named now, and one that is not needed is never read.
        frame = frame[list(frame.columns[sorted(predictor.schema.locate(names).values())])]
    empty, witnesses = _score(frame._meta, predictor, {}), find_witnesses(predictor.schema, frame)
    return frame.map_partitions(
        _score, share(predictor), witnesses, meta=empty, enforce_metadata=False
    )


def _score(part: pd.DataFrame, predictor: Predictor, witnesses: Witnesses) -> pd.DataFrame:
    probabilities = np.empty((0, len(predictor.classes_)))
    if len(part):
        probabilities = predictor.predict_proba(with_witnesses(part, witnesses))[: len(part)]
    scored = pd.DataFrame(prediction_columns(predictor, probabilities), index=part.index)
    # Left to itself, pandas would type an empty partition's labels another way.
    return scored.astype({"prediction": pd.Series(predictor.classes_).dtype})
