import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal

from hullfit import read_table

AGREEMENT = [
    "Strongly disagree",
    "Disagree",
    "Neither agree nor disagree",
    "Agree",
    "Strongly agree",
]


@pytest.fixture
def read(tmp_path):
    def write_and_read(columns, suffix="csv", **options):
        path = tmp_path / f"t.{suffix}"
        save = {"csv": "to_csv", "xlsx": "to_excel", "parquet": "to_parquet"}[suffix]
        getattr(pd.DataFrame(columns), save)(path, index=False)
        return read_table(path, **options)

    return write_and_read


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet"])
@pytest.mark.parametrize(
    "levels",
    [
        AGREEMENT,
        ["Very dissatisfied", "Somewhat dissatisfied", "Somewhat satisfied", "Very satisfied"],
        ["Never", "Rarely", "Sometimes", "Often", "Always"],
        ["Poor", "Fair", "Good", "Very good", "Excellent"],
        ["None", "Mild", "Moderate", "Severe"],
        ["Very unhappy", "Somewhat unhappy", "Somewhat happy", "Very happy"],
        ["Not at all sure", "Slightly sure", "Moderately sure", "Very sure"],
        ["Disagree strongly", "Disagree a little", "Agree a little", "Agree strongly"],
        ["Completely oppose", "Strongly oppose", "Oppose", "Mostly support", "Support"],
        ["Strongly disagree", "2", "3", "4", "Strongly agree"],
        ["Awful (1)", "So-so (2)", "Fine (3)"],
        ["Not at all important", "Slightly important", "Very important", "Extremely important"],
        ["1 - Awful", "2 - So-so", "3 - Fine", "4 - Superb"],
        ["1 - Awful", "2", "3", "4", "5 - Superb"],
    ],
)
def test_ordered_answers_count_from_one(read, levels, suffix):
    codes = np.random.default_rng(0).integers(len(levels), size=(60, 3))
    truths = codes[:, 0] > 1
    answers = dict(zip("abc", np.array(levels)[codes].T, strict=True))
    table = read(answers | {"ok": truths, "car": np.where(truths, "No", "Yes")}, suffix)
    assert_array_equal(table.values, np.c_[codes + 1, truths, ~truths])
    assert table.answers(table.values)["b"] == answers["b"].tolist()


def test_an_answer_has_one_number_in_all_columns_and_in_any_case(read):
    table = read({"a": AGREEMENT * 2, "b": ["AGREE", " agree", "Strongly  Agree", "Agree", ""] * 2})
    assert_array_equal(table.values[:5, 1], [4, 4, 5, 4, np.nan])


def test_a_flag_among_measurements_stays_a_label_unless_it_is_asked_for(read):
    columns = dict(zip("xyz", np.random.default_rng(0).random((3, 20)), strict=True))
    columns |= {"sold": ["yes", "no"] * 10, "shop": ["b", "a", "c", "a"] * 5}
    assert list(read(columns).labels) == ["sold", "shop"]
    table = read(columns, fit=["sold", "shop"])
    assert table.columns[3:] == ["sold", "shop=a", "shop=b", "shop=c"]
    assert_array_equal(table.values[:2, 3:], [[1, 0, 1, 0], [0, 1, 0, 0]])


def test_leaving_out_most_columns_is_stated(read):
    table = read({"x": [0.5, 2, 3], "cap": list("pqp"), "stem": list("uvv"), "odour": list("wwz")})
    assert "only 1 of 4 are fitted" in table.notes[0]


def test_a_given_order_and_boxes_to_tick(read):
    columns = {
        "a": ["meh", "wow", "ugh"] * 4,
        "mail": ["Mail", "", ""] * 4,
        "app": [1, 1, None] * 4,
    }
    table = read(
        columns | {"b": ["1. Poor", "2. Good", "9. Refused"] * 4}, order=["ugh < meh < wow"]
    )
    assert_array_equal(table.values[:3], [[2, 1, 1, 1], [3, 0, 1, 2], [1, 0, 0, np.nan]])


def test_answers_that_are_none(read):
    columns = {"a": [*AGREEMENT * 4, "Don’t know"], "b": [*AGREEMENT * 4, "Ask my wife"]}
    with pytest.raises(ValueError, match=r"Row 22, column 'b'.*--missing 'Ask my wife'"):
        read(columns)
    table = read(columns, missing=["ask my wife"])
    assert np.isnan(table.values[-1]).all() and "Don’t know" in table.notes[0]


def test_named_codes_among_numbers(read):
    table = read(
        {"x": ["1.5", "Not asked", "-1", "2.5"] * 3, "y": 0.5}, missing=["Not asked", "-1"]
    )
    assert_array_equal(table.values[:4, 0], [1.5, np.nan, np.nan, 2.5])


@pytest.mark.parametrize("code", [99, -99, 8, 999, -1, 50])
def test_a_code_far_outside_a_scale_is_missing(read, code):
    X = np.random.default_rng(0).integers(1, 6, (80, 4))
    X[::9, 1] = code
    columns = dict(zip("abcd", X.T, strict=True)) | {"age": np.arange(20, 100)}
    table = read(columns)
    assert_array_equal(table.values[:, :4], np.where(code == X, np.nan, X))
    assert not np.isnan(table.values[:, 4]).any() and f"{code} in b" in table.notes[0]
    assert_array_equal(read(columns, fit=["b"]).values[:, :4], X)


def test_a_large_count_among_small_ones_is_no_code(read):
    rng = np.random.default_rng(0)
    X = rng.poisson(rng.lognormal(-1, 1.5, 200), (100, 200))
    X[0] += 12
    assert_array_equal(read({f"gene{j}": x for j, x in enumerate(X.T)}).values, X)
