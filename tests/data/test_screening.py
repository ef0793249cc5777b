import numpy as np
import polars as pl
import pytest

from rarebird.data.frames import as_frame
from rarebird.data.screening import screen
from rarebird.rare.table import clean_table

N = 400
Y = (np.arange(N) >= 360).astype(np.int64)  # Sorted by class, so any row number gives it away.
RNG = np.random.default_rng(0)
WORDS = np.array(["late", "paid", "again", "card", "called", "shop", "twice", "refund"])


def verdict(name, values, keep=()):
    table = pl.DataFrame({"amount": RNG.normal(size=N), name: values})
    schema, findings = screen(as_frame(table), Y, keep)
    assert (schema.columns[1].kind == "unused") == bool(findings)
    assert all(repr(name) in objection.finding().message for objection in findings)
    return findings[0].kind if findings else None


@pytest.mark.parametrize(
    "name, values, kind",
    [
        ("n", np.arange(N), "identifier"),
        ("n", np.arange(N, 0, -1.0), "identifier"),
        ("n", RNG.permutation(N + 200)[:N], "identifier"),
        ("n", np.cumsum(RNG.integers(1, 10**6, N)), "identifier"),
        ("claim_no", RNG.permutation(10**5)[:N] + 500_000 * (1 + Y), "identifier"),
        ("account", RNG.integers(10**9, 10**10, N), "identifier"),
        ("customer_no", np.append(RNG.permutation(10**6)[: N - 2], [7, 7]), "identifier"),
        ("patientid", np.arange(N) // 3, "identifier"),
        ("customer_id", np.arange(N) // 4, "identifier"),
        ("ref", [f"TX-{i:05}" for i in range(N)], "identifier"),
        ("n", np.append(RNG.permutation(360), RNG.permutation(40)) + 1, "identifier"),
        ("note", [" ".join(RNG.choice(WORDS, 6)) for _ in range(N)], "free_text"),
        ("flag", Y * 5.0, "copy"),
        ("flag", np.where(Y, "yes", "no"), "copy"),
        ("flag", Y == 0, "copy"),
        ("outcome", np.where(Y, RNG.choice(["a", "b"], N), RNG.choice(["c", "d"], N)), "copy"),
        ("refund", np.where(Y, RNG.normal(size=N), np.nan), "copy"),
        ("same", np.ones(N), "constant"),
        ("income", RNG.integers(10**4, 10**7, N), None),
        ("income", np.unique(RNG.lognormal(13, 0.5, 2 * N).astype(int))[::-1][:N][::-1], None),
        ("age", np.append(RNG.integers(400, size=360), RNG.permutation(40)), None),
        ("hour", np.arange(N) % 24, None),
        ("store_id", RNG.integers(8, size=N), None),
        ("valid", RNG.normal(size=N) + 20 * Y, None),
        ("paid", RNG.integers(100, size=N), None),
        ("town", RNG.integers(150, size=N).astype(str).astype(object) + "ville", None),
    ],
)
def test_which_columns_are_left_out(name, values, kind):
    assert (
        verdict(name, pl.Series(list(values) if np.asarray(values).dtype == object else values))
        == kind
    )


def test_a_user_can_keep_any_column():
    assert verdict("n", np.arange(N), keep=["n"]) is None


def test_a_table_of_nothing_but_ids_is_refused():
    with pytest.raises(ValueError, match=r"No column is left.*'row'"):
        screen(as_frame(pl.DataFrame({"row": np.arange(N)})), Y)


def test_numbers_with_lettered_codes_are_categories():
    chromosomes = RNG.choice([*map(str, range(1, 23)), "X", "Y"], N)
    with pytest.warns(UserWarning, match="read as categories"):
        schema, _ = screen(as_frame(pl.DataFrame({"chrom": chromosomes})), Y)
    assert schema.columns[0].levels[8:11] == ("9", "10", "11") and schema.n_values[0] == 24


@pytest.mark.filterwarnings("error::RuntimeWarning")
def test_infinity_is_refused_with_no_stray_warning():
    with pytest.raises(ValueError, match="contains infinity"):
        clean_table(np.array([[np.inf], [1.5], [2], [3]]), [0, 0, 1, 1])
