"""Training and scoring on Dask, for a table that fits on no one machine."""

from importlib.util import find_spec
from typing import TYPE_CHECKING

from rarebird._lazy import lazy_names

if not all(map(find_spec, ("dask", "distributed"))):
    raise ImportError("A cluster needs Dask. In rarebird's folder, run: pip install '.[dask]'")

if TYPE_CHECKING:
    from rarebird.distributed.cluster import connect as connect
    from rarebird.distributed.cluster import spread as spread
    from rarebird.distributed.scoring import predict as predict
    from rarebird.distributed.training import fit as fit

# Names load on first use, so that a worker that only samples or scores never loads scikit-learn.
_HOMES = {"connect": "cluster", "fit": "training", "predict": "scoring", "spread": "cluster"}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)
