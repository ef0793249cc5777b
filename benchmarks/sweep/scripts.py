"""What a user would write in place of each command, with polars and LightGBM.

python scripts.py COMMAND TABLE.csv MODEL OUTPUT.csv
"""

import sys

import joblib
import polars as pl
from lightgbm import LGBMClassifier
from sklearn.metrics import classification_report, precision_recall_curve
from sklearn.model_selection import cross_val_predict


def lightgbm():
    return LGBMClassifier(verbose=-1, n_jobs=-1)


def held_out(X, y):
    return cross_val_predict(lightgbm(), X, y, method="predict_proba")


def with_cut(X, y):
    """Return LightGBM, and the best F1 cut from five folds."""
    precision, recall, cuts = precision_recall_curve(y, held_out(X, y)[:, 1])
    f1 = 2 * precision * recall / (precision + recall + 1e-12)
    return lightgbm().fit(X, y), cuts[f1[:-1].argmax()]


def label_quality(X, y):
    from cleanlab.rank import get_label_quality_scores

    return get_label_quality_scores(y, held_out(X, y))


def encoded(*steps, distances=False):
    """Return a pipeline that fills blanks and codes text, for trees or for distances."""
    from imblearn.pipeline import make_pipeline
    from sklearn.compose import make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.preprocessing import OneHotEncoder, OrdinalEncoder, StandardScaler

    def text_columns(X):
        return list(X.select_dtypes("category")) if hasattr(X, "columns") else []

    text, numbers = OrdinalEncoder(encoded_missing_value=-1), SimpleImputer()
    if distances:
        text = OneHotEncoder(max_categories=20, sparse_output=False)
        numbers = make_pipeline(numbers, StandardScaler())
    return make_pipeline(make_column_transformer((text, text_columns), remainder=numbers), *steps)


def compared(X, y):
    """Five folds of LightGBM with a tuned cut."""
    from sklearn.model_selection import StratifiedKFold

    rows = getattr(X, "iloc", X)
    for train, test in StratifiedKFold().split(X, y):
        model, cut = with_cut(rows[train], y[train])
        classification_report(y[test], model.predict_proba(rows[test])[:, 1] > cut)


def main(command, table, model, output):
    frame = pl.read_csv(table)
    X = frame.drop("target").cast({pl.String: pl.Categorical}).to_pandas()
    y = frame["target"].to_numpy()
    if command == "fit":
        joblib.dump(with_cut(X, y), output)
    elif command == "audit":
        frame.with_columns(quality=label_quality(X, y)).write_csv(output)
    elif command == "compare":
        compared(X, y)
    elif command == "resample":
        from imblearn.under_sampling import EditedNearestNeighbours

        sampler = EditedNearestNeighbours(n_neighbors=15, n_jobs=-1)
        encoded(sampler, distances=True).fit_resample(X, y)
        frame[sampler.sample_indices_].write_csv(output)
    else:
        fitted, cut = joblib.load(model)
        scores = fitted.predict_proba(X)[:, 1]
        if command == "predict":
            frame.with_columns(prediction=scores > cut, probability=scores).write_csv(output)
        else:
            print(classification_report(y, scores > cut))


if __name__ == "__main__":
    main(*sys.argv[1:])
