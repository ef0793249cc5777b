"""The columns that scoring adds to a table, for the command and for Dask alike."""

from collections.abc import Sequence

from rarebird._types import Array, Floats
from rarebird.scoring.predictor import Predictor


def prediction_columns(
    predictor: Predictor, probabilities: Floats, names: Sequence[str] | None = None
) -> dict[str, Array]:
    """Return `prediction`, the rare class's `probability`, and past two classes one for each.

    `probabilities` come from `predictor.predict_proba`. `names` spell the classes in headings.
    """
    columns = {
        "prediction": predictor.decide(probabilities),
        "probability": probabilities[:, predictor.decision.rare],
    }
    if len(predictor.classes_) > 2:
        for name, column in zip(names or predictor.classes_.tolist(), probabilities.T, strict=True):
            columns[f"probability_{name}"] = column
    return columns
