"""Find the rare class, even when some labels are wrong."""

from typing import TYPE_CHECKING

from rarebird._lazy import lazy_names

if TYPE_CHECKING:
    from rarebird.data.noise import add_attribute_noise as add_attribute_noise
    from rarebird.data.noise import add_class_noise as add_class_noise
    from rarebird.data.read import read_table as read_table
    from rarebird.data.synthetic import make_gaussians as make_gaussians
    from rarebird.evaluation.comparison import compare as compare
    from rarebird.evaluation.profile import minority_profile as minority_profile
    from rarebird.evaluation.ranking import rank_methods as rank_methods
    from rarebird.learners.c45.classifier import C45Classifier as C45Classifier
    from rarebird.learners.neighbors.estimator import HVDMNeighbors as HVDMNeighbors
    from rarebird.methods.dbu_sampler import DBUSampler as DBUSampler
    from rarebird.methods.dbuboost import DBUBoostClassifier as DBUBoostClassifier
    from rarebird.methods.flips import flip_rates as flip_rates
    from rarebird.methods.lnr import LNRClassifier as LNRClassifier
    from rarebird.methods.lnr import LNRSampler as LNRSampler
    from rarebird.rare.audit import audit_labels as audit_labels
    from rarebird.rare.classifier import RareClassifier as RareClassifier
    from rarebird.scoring.model_file import load as load
    from rarebird.scoring.model_file import save as save

# Names load on first use, so that the command starts without scikit-learn.
_HOMES = {
    "C45Classifier": "learners.c45.classifier",
    "DBUBoostClassifier": "methods.dbuboost",
    "DBUSampler": "methods.dbu_sampler",
    "HVDMNeighbors": "learners.neighbors.estimator",
    "LNRClassifier": "methods.lnr",
    "LNRSampler": "methods.lnr",
    "RareClassifier": "rare.classifier",
    "add_attribute_noise": "data.noise",
    "add_class_noise": "data.noise",
    "audit_labels": "rare.audit",
    "compare": "evaluation.comparison",
    "flip_rates": "methods.flips",
    "load": "scoring.model_file",
    "make_gaussians": "data.synthetic",
    "minority_profile": "evaluation.profile",
    "rank_methods": "evaluation.ranking",
    "read_table": "data.read",
    "save": "scoring.model_file",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(__all__)
