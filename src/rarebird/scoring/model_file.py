"""The model file: arrays and JSON in a safetensors container. Loading one runs no code.

The container's metadata holds `format`, `version`, the JSON description `model`, and `sha256`,
a checksum of the description and of every array.
"""

import hashlib
import json
from dataclasses import fields
from os import PathLike
from pathlib import Path
from typing import Any, get_args

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save as to_bytes

from rarebird._types import Array
from rarebird.data.atomic import atomic_path
from rarebird.data.frames import Kind
from rarebird.data.notation import Notation
from rarebird.data.profile import Profile
from rarebird.data.schema import DATE_PARTS, Column, Schema
from rarebird.metrics.cuts import Scored
from rarebird.metrics.decision import Decision
from rarebird.scoring.c45 import C45Trees
from rarebird.scoring.curves import Curves
from rarebird.scoring.dense import DenseEncoding
from rarebird.scoring.features import LevelNumbers, Projection, SmoothSteps
from rarebird.scoring.forest import Forest
from rarebird.scoring.geometric import ClassDensities, KernelMachine
from rarebird.scoring.links import Logit, Softmax
from rarebird.scoring.network import Networks
from rarebird.scoring.predictor import Predictor
from rarebird.scoring.recheck import Recheck
from rarebird.scoring.scorer import (
    Average,
    Chain,
    ModelFileError,
    Scorer,
    require,
    require_array,
    require_indices,
)
from rarebird.scoring.stored_rows import NeighborVote
from rarebird.scoring.votes import HardVote, RareWinsTies

FORMAT_VERSION = 1
FORMS = {
    "rarebird": "for tables, so use rarebird predict",
    "rarebird-images": "for images, so use rarebird longtail predict",
}

# Stored files name their parts and those parts' fields, so renaming either needs a migration.
PARTS: dict[str, Any] = {
    "average": Average,
    "c45": C45Trees,
    "chain": Chain,
    "curves": Curves,
    "densities": ClassDensities,
    "dense": DenseEncoding,
    "forest": Forest,
    "hard_vote": HardVote,
    "kernel_machine": KernelMachine,
    "level_numbers": LevelNumbers,
    "logit": Logit,
    "neighbor_vote": NeighborVote,
    "networks": Networks,
    "projection": Projection,
    "rare_wins_ties": RareWinsTies,
    "recheck": Recheck,
    "smooth_steps": SmoothSteps,
    "softmax": Softmax,
}
_PART_NAMES = {kind: name for name, kind in PARTS.items()}


def save(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted rarebird classifier, or a loaded model, to `path`, atomically."""
    predictor = as_predictor(model)
    arrays: dict[str, Array] = {}
    labels = [v.item() if isinstance(v, np.generic) else v for v in predictor.classes_.tolist()]
    plain = all(isinstance(label, str | int | float) for label in labels)
    if not plain or predictor.classes_.dtype.kind not in "biufUO":
        raise ValueError(
            f"Only text, number and boolean labels can be saved; got {predictor.classes_[0]!r}."
        )
    columns = list(map(_fields_of, predictor.schema.columns))
    description = json.dumps(
        {
            "schema": {**_fields_of(predictor.schema), "columns": columns},
            "classes": labels,
            "classes_dtype": predictor.classes_.dtype.str,
            "scorer": _pack(predictor.scorer, arrays),
            "decision": predictor.decision._asdict(),
            "details": predictor.details,
            "profile": _pack(predictor.profile, arrays),
            "held_out": _pack(predictor.held_out, arrays),
        }
    )
    write_container(path, "rarebird", description, arrays)


def _fields_of(record: Any) -> dict[str, Any]:
    """Like `asdict`, which would copy every level one by one."""
    return {field.name: getattr(record, field.name) for field in fields(record)}


def as_predictor(model: Any) -> Predictor:
    """Return the predictor behind a fitted rarebird classifier, or a loaded model itself."""
    if isinstance(model, Predictor):
        return model
    name = type(model).__name__
    if not hasattr(model, "_record_columns") or not hasattr(model, "predict"):
        raise ValueError(f"{name} is not a rarebird classifier. To store it, use pickle.")
    if not hasattr(model, "predictor_"):
        raise ValueError(f"This {name} is not fitted yet. Call fit first.")
    predictor: Predictor = model.predictor_
    return predictor


def load(path: str | PathLike[str]) -> Predictor:
    """Read a model file. Raises ModelFileError, with the cause, for one that cannot be trusted."""
    description, arrays = read_container(path, "rarebird")
    try:
        return _build(json.loads(description), arrays)
    except ModelFileError as error:
        raise ModelFileError(f"{path} is damaged: {error}.") from None
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError):
        raise ModelFileError(f"{path} is damaged: its description is malformed.") from None


def write_container(
    path: str | PathLike[str], form: str, description: str, arrays: dict[str, Array]
) -> None:
    """Write a model of one of the FORMS, atomically."""
    metadata = {
        "format": form,
        "version": str(FORMAT_VERSION),
        "model": description,
        "sha256": checksum(description, arrays),
    }
    with atomic_path(path) as partial:
        partial.write_bytes(to_bytes(arrays, metadata))


def read_container(path: str | PathLike[str], form: str) -> tuple[str, dict[str, Array]]:
    """Return the description and arrays of an intact model of one of the FORMS."""
    Path(path).open("rb").close()  # safetensors' own errors for a bad path do not name it.
    try:
        with safe_open(path, framework="numpy") as file:
            metadata = file.metadata() or {}
            arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
    except (SafetensorError, TypeError, AttributeError) as error:
        raise ModelFileError(
            f"{path} is not a rarebird model file, or is truncated or damaged ({error})."
        ) from None
    found, version = metadata.get("format", ""), metadata.get("version", "")
    if found not in FORMS or not version.isdecimal() or int(version) < 1:
        raise ModelFileError(f"{path} is not a rarebird model file, or its header is damaged.")
    if found != form:
        raise ModelFileError(f"{path} is a model {FORMS[found]}.")
    if int(version) > FORMAT_VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, newer than the {FORMAT_VERSION} that this "
            "release reads. Upgrade rarebird to open it."
        )
    if metadata.get("sha256") != checksum(metadata.get("model", ""), arrays):
        raise ModelFileError(f"{path} is damaged or was altered: its checksum does not match.")
    return metadata.get("model", ""), arrays


def checksum(description: str, arrays: dict[str, Array]) -> str:
    """Hash a file's whole content."""
    digest = hashlib.sha256(description.encode())
    for name, array in sorted(arrays.items()):
        digest.update(f"{name} {array.dtype.str} {array.shape}".encode())
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()


def _pack(value: Any, arrays: dict[str, Array]) -> Any:
    """Return `value` as JSON, moving its arrays into `arrays`."""
    if isinstance(value, np.ndarray):
        name = str(len(arrays))
        arrays[name] = np.ascontiguousarray(value)
        return {"array": name}
    if isinstance(value, tuple | list):
        return [_pack(item, arrays) for item in value]
    if not isinstance(value, Scorer):
        return value.item() if isinstance(value, np.generic) else value
    if type(value) not in _PART_NAMES:
        name = type(getattr(value, "estimator", value)).__name__
        raise ValueError(
            f"This model holds a {name}, which a model file cannot store. Use pickle instead."
        )
    kind = _PART_NAMES[type(value)]
    packed = {f.name: _pack(getattr(value, f.name), arrays) for f in fields(PARTS[kind]) if f.init}
    return {"part": kind, "fields": packed}


def _unpack(value: Any, arrays: dict[str, Array]) -> Any:
    if isinstance(value, list):
        return tuple(_unpack(item, arrays) for item in value)
    if not isinstance(value, dict):
        return value
    if "array" in value:
        return arrays[value["array"]]
    require(value["part"] in PARTS, f"it has an unknown part, {value['part']!r}")
    return PARTS[value["part"]](**{n: _unpack(item, arrays) for n, item in value["fields"].items()})


def _build(description: dict[str, Any], arrays: dict[str, Array]) -> Predictor:
    stored = description["schema"]
    schema = Schema(tuple(map(_column, stored["columns"])), stored["named"], stored["tidy"])
    dtype = np.dtype(description["classes_dtype"])
    require(dtype.kind in "biufUO", "its labels have an unknown type")
    classes = np.array(description["classes"], dtype=str if dtype.kind == "U" else dtype)
    scorer = _unpack(description["scorer"], arrays)
    n_classes = scorer.check(schema.n_values)
    require(classes.shape == (n_classes,), "its outputs do not match its classes")
    rare, threshold, weights = (description["decision"][name] for name in Decision._fields)
    require(rare in range(n_classes), "its rare class is out of range")
    require(weights is None or len(weights) == n_classes, "its class weights are incomplete")
    decision = Decision(
        int(rare),
        None if threshold is None else float(threshold),
        None if weights is None else tuple(map(float, weights)),
    )
    profile, held_out = (_unpack(description[name], arrays) for name in ("profile", "held_out"))
    profile, held_out = profile and Profile(*profile), held_out and Scored(*held_out)
    for values in profile or ():
        require_array(values, "training ranges", np.float64, (len(schema.sources),))
    if profile:
        levels = profile.typical[schema.n_values > 0]
        require_indices(levels, "typical levels", 0, schema.n_values[schema.n_values > 0])
    if held_out:
        require_array(held_out.probabilities, "held-out scores", np.float64, (None, n_classes))
        require_array(held_out.y, "held-out labels", np.int64, held_out.probabilities.shape[:1])
        require_array(held_out.weights, "held-out weights", np.float64, held_out.y.shape)
        require_indices(held_out.y, "held-out labels", 0, n_classes)
    details = dict(description["details"])
    return Predictor(schema, classes, scorer, decision, details, profile, held_out)


def _column(stored: dict[str, Any]) -> Column:
    levels, parts = tuple(stored["levels"]), tuple(stored["parts"])
    known = stored["kind"] in (*get_args(Kind), "unused") and set(parts) <= set(DATE_PARTS)
    texts = all(isinstance(text, str) for text in (stored["name"], *levels))
    require(known and texts, "a column's description is malformed")
    return Column(stored["name"], stored["kind"], levels, parts, Notation(*stored["notation"]))
