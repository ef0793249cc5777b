"""The one table of method names that every command shares. Importing it loads no method."""

from difflib import get_close_matches
from importlib import import_module
from typing import Any, Literal, NamedTuple


class Method(NamedTuple):
    """A method's class, as "module:name", and one line about it.

    A sampler is followed by LightGBM, unless it names a `classifier` of its own.
    """

    home: str
    kind: Literal["classifier", "sampler"]
    summary: str
    classifier: str | None = None


def _baseline(name: str, summary: str) -> Method:
    return Method(f"rarebird.baselines:{name}Classifier", "classifier", summary)


def _imblearn(home: str, summary: str) -> Method:
    return Method(f"imblearn.{home}", "sampler", summary)


METHODS = {
    "rare": Method("rarebird:RareClassifier", "classifier", "The default blend"),
    "dbuboost": Method(
        "rarebird:DBUBoostClassifier", "classifier", "Boosting on density-based samples"
    ),
    "dbu": Method("rarebird:DBUSampler", "sampler", "Drops noisy and redundant rows"),
    "lnr": Method(
        "rarebird:LNRSampler", "sampler", "Relabels rows that look rare", "rarebird:LNRClassifier"
    ),
    "logistic": _baseline("Logistic", "Plain logistic regression"),
    "lightgbm": Method(
        "rarebird.learners.lightgbm_classifier:LightGBMClassifier", "classifier", "Plain LightGBM"
    ),
    "c45": Method("rarebird:C45Classifier", "classifier", "One C4.5 tree"),
    "smote": _imblearn("over_sampling:SMOTE", "Adds rows between rare neighbours"),
    "adasyn": _imblearn("over_sampling:ADASYN", "SMOTE that favours the hard rare rows"),
    "borderline": _imblearn("over_sampling:BorderlineSMOTE", "SMOTE along the class border"),
    "oss": _imblearn("under_sampling:OneSidedSelection", "Drops redundant and border rows"),
    "cc": _imblearn("under_sampling:ClusterCentroids", "Replaces common rows by cluster centres"),
    "rus": _imblearn("under_sampling:RandomUnderSampler", "Drops common rows at random"),
    "rusboost": _baseline("RUSBoost", "Boosting on random samples"),
    "eusboost": _baseline("EUSBoost", "Boosting on samples from an evolutionary search"),
    "cbuboost": _baseline("CBUBoost", "Boosting on one row from each cluster"),
    "rhsboost": _baseline("RHSBoost", "Boosting on smoothed random samples"),
    "dbscan_knn": _baseline("DBSCANKNN", "Nearest neighbours after thinning by density"),
    "ee_kf": _baseline("EEKF", "EasyEnsemble without the isolated rare rows"),
    "smote_ipf": Method(
        "rarebird.baselines:SMOTEIPFSampler",
        "sampler",
        "SMOTE, then a noise filter",
        "rarebird.baselines:SMOTEIPFClassifier",
    ),
    "smoteboost": _baseline("SMOTEBoost", "Boosting with fresh SMOTE rows each round"),
    "underbagging": _baseline("UnderBagging", "Trees on balanced random samples"),
    "easyensemble": _baseline("EasyEnsemble", "AdaBoost on several balanced samples"),
    "balancecascade": _baseline("BalanceCascade", "EasyEnsemble that sheds easy common rows"),
    "self_paced": _baseline("SelfPacedEnsemble", "Trees on samples that grow harder"),
}


def find_method(name: str) -> Method:
    """Look a name up, or refuse it with the nearest one."""
    if name not in METHODS:
        close = get_close_matches(name.lower(), METHODS, n=1)
        hint = f" Did you mean {close[0]!r}?" if close else ""
        raise ValueError(f"Unknown method {name!r}.{hint} The methods are: {', '.join(METHODS)}.")
    return METHODS[name]


def make_sampler(name: str, seed: int | None = None) -> Any:
    """Return the named method as a sampler that takes raw tables. Refuses a classifier's name."""
    method = find_method(name)
    if method.kind != "sampler":
        samplers = ", ".join(other for other in METHODS if METHODS[other].kind == "sampler")
        raise ValueError(f"{name!r} trains a model and returns no rows. Samplers: {samplers}.")
    if method.home.startswith("imblearn."):
        return _build("rarebird.baselines:AdaptedSampler", seed, _build(method.home, None))
    return _build(method.home, seed)


def make_classifier(name: str, seed: int | None = None) -> Any:
    """Return the named method as it comes, as a classifier that takes raw tables."""
    method = find_method(name)
    if method.kind == "sampler" and method.classifier is None:
        return _build("rarebird.baselines:ResampledClassifier", seed, make_sampler(name))
    return _build(method.classifier or method.home, seed)


def make_model(name: str, seed: int | None = None, **options: Any) -> Any:
    """Return the named method with calibration and a cut. `options` are RareClassifier's."""
    estimator = None if name == "rare" else make_classifier(name, seed)
    return make_classifier("rare", seed).set_params(estimator=estimator, **options)


def force_exact(estimator: Any, name: str) -> None:
    """Rule out the approximate neighbour search in an estimator built for the named method."""
    switches = [key for key in estimator.get_params() if key.rpartition("__")[2] == "exact"]
    if not switches:
        raise ValueError(f"--exact is for the methods dbu and dbuboost, not {name!r}.")
    estimator.set_params(**dict.fromkeys(switches, True))


def _build(home: str, seed: int | None, *arguments: Any) -> Any:
    module, _, class_name = home.partition(":")
    estimator = getattr(import_module(module), class_name)(*arguments)
    seeded = "random_state" in estimator.get_params()
    return estimator.set_params(random_state=seed) if seeded else estimator
