"""The methods that the papers compare with."""

from typing import TYPE_CHECKING

from rarebird._lazy import lazy_names

if TYPE_CHECKING:
    from rarebird.baselines.bagging import (
        SelfPacedEnsembleClassifier as SelfPacedEnsembleClassifier,
    )
    from rarebird.baselines.bagging import UnderBaggingClassifier as UnderBaggingClassifier
    from rarebird.baselines.cbuboost import CBUBoostClassifier as CBUBoostClassifier
    from rarebird.baselines.dbscan_knn import DBSCANKNNClassifier as DBSCANKNNClassifier
    from rarebird.baselines.easy_ensemble import (
        BalanceCascadeClassifier as BalanceCascadeClassifier,
    )
    from rarebird.baselines.easy_ensemble import EasyEnsembleClassifier as EasyEnsembleClassifier
    from rarebird.baselines.easy_ensemble import EEKFClassifier as EEKFClassifier
    from rarebird.baselines.eusboost import EUSBoostClassifier as EUSBoostClassifier
    from rarebird.baselines.logistic import LogisticClassifier as LogisticClassifier
    from rarebird.baselines.rhsboost import RHSBoostClassifier as RHSBoostClassifier
    from rarebird.baselines.rusboost import RUSBoostClassifier as RUSBoostClassifier
    from rarebird.baselines.samplers import AdaptedSampler as AdaptedSampler
    from rarebird.baselines.samplers import ResampledClassifier as ResampledClassifier
    from rarebird.baselines.smote import SMOTEBoostClassifier as SMOTEBoostClassifier
    from rarebird.baselines.smote import SMOTEIPFClassifier as SMOTEIPFClassifier
    from rarebird.baselines.smote import SMOTEIPFSampler as SMOTEIPFSampler

# Names load on first use, since only some need imbalanced-learn or LightGBM.
_HOMES = {
    "AdaptedSampler": "samplers",
    "BalanceCascadeClassifier": "easy_ensemble",
    "CBUBoostClassifier": "cbuboost",
    "DBSCANKNNClassifier": "dbscan_knn",
    "EEKFClassifier": "easy_ensemble",
    "EUSBoostClassifier": "eusboost",
    "EasyEnsembleClassifier": "easy_ensemble",
    "LogisticClassifier": "logistic",
    "RHSBoostClassifier": "rhsboost",
    "RUSBoostClassifier": "rusboost",
    "ResampledClassifier": "samplers",
    "SMOTEBoostClassifier": "smote",
    "SMOTEIPFClassifier": "smote",
    "SMOTEIPFSampler": "smote",
    "SelfPacedEnsembleClassifier": "bagging",
    "UnderBaggingClassifier": "bagging",
}

__all__ = list(_HOMES)
__getattr__ = lazy_names(__name__, _HOMES)


def __dir__() -> list[str]:
    return list(__all__)
