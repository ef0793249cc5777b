"""Words that the command and the report share. Importing this loads no library."""

_METRICS = {
    "recall": "Cases found (recall)",
    "precision": "Alerts that are right (precision)",
    "alert_rate": "Rows flagged",
    "average_precision": "Ranking at all cuts (average precision)",
    "roc_auc": "ROC AUC",
    "balanced_accuracy": "Balanced accuracy",
    "gmean": "G-mean",
    "mcc": "Matthews correlation",
    "cost": "Cost per row",
}


def counted(number: int, noun: str = "") -> str:
    """Write a whole number, and its noun in the singular or the plural."""
    return f"{number:,} {noun}{'s' * (int(number) != 1)}" if noun else f"{number:,}"


def metric_name(metric: str) -> str:
    """Name one of an estimate's metrics."""
    return _METRICS.get(metric, f"{metric.upper()} score")
