import datetime as dt
import json
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from uppsne_core.data.profiles import columns as encoding
from uppsne_core.data.profiles.columns import Column
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import Reading, value_table
from uppsne_core.data.profiles.values import Kind, tokens
from uppsne_core.errors import InputError

SCALARS = st.none() | st.booleans() | st.integers(-5, 5) | st.floats() | st.text(max_size=3) | st.dates()
COLUMNS = st.lists(SCALARS | st.lists(SCALARS, max_size=3), min_size=1, max_size=30)


def fitted(categories=(), **columns):
    return ProfileEncoder().refit(value_table(columns, Reading(categories)))


def held(encoder, **columns):
    """Each user's columns, described."""
    matrix = encoder.encode(value_table(columns), len(next(iter(columns.values()))))
    return [[encoder.columns[k - 1].describe() for k in matrix[[row]].indices[1:]] for row in range(matrix.shape[0])]


@pytest.mark.parametrize("categorical", [False, True])
@pytest.mark.parametrize(
    "spellings",
    [
        ["London", " london", "LONDON\u00a0", "\uff2condon", "\ufeffLondon"],
        ["São  Paulo", "Sa\u0303o\tPaulo"],
        [2009, 2009.0, "2009", " 2009.0", np.int16(2009), np.float32(2009), Decimal("2009.00")],
        [True, "TRUE", np.True_],
        [
            dt.date(2020, 3, 1),
            "2020-03-01",
            "2020-03-01T10:00:00Z",
            pd.Timestamp("2020-03-01 23:00"),
            np.datetime64("2020-03-01"),
        ],
    ],
)
def test_spellings_of_one_value_are_one_value(spellings, categorical):
    assert len({tuple(tokens(value, categorical)) for value in spellings}) == 1
    assert len(tokens(spellings[0], categorical)) == 1


@pytest.mark.parametrize(
    "value", [None, "", "  ", float("nan"), "NaN", np.inf, pd.NA, pd.NaT, [], [None, " "], "x" * 201]
)
def test_missing_values_say_nothing(value):
    assert tokens(value) == []


def test_codes_keep_their_zeros_and_digits():
    assert tokens("007") != tokens(7, categorical=True)
    assert tokens([2**60]) != tokens([2**60 + 1])


def test_rare_and_unseen_values_add_nothing():
    encoder = fitted(town=["a", "a", "b"], tags=[["x", "y"], ["y", "x", "x"], ["z", "z"]])
    assert held(encoder, town=["A", "b", "new"], tags=[["x", "z"], None, ["y"]]) == [["x", "a"], [], ["y"]]


def test_one_value_in_two_attributes_is_two_columns():
    assert len(fitted(home=["a", "a"], work=["a", "a"]).columns) == 2


def test_numbers_fall_in_quantile_bins_unless_they_are_codes():
    numbers = list(np.random.default_rng(0).lognormal(size=1600))
    assert set(pd.Series([row[0] for row in held(fitted(x=numbers), x=numbers)]).value_counts()) == {100}
    assert [column.text for column in fitted(["zip"], zip=[10115, "10115", 80331, 80331.0]).columns] == [
        "10115",
        "80331",
    ]


def test_a_dominant_number_does_not_swallow_the_rest():
    numbers = [0] * 970 + list(range(1, 41))
    assert held(fitted(x=numbers), x=[0, 5]) == [["under 0.5"], ["0.5 or more"]]


def test_a_column_that_stays_keeps_its_meaning():
    first = fitted(age=list(range(100)), town=["a", "a", "b", "b"] * 25)
    second = first.refit(value_table({"age": [*range(100), *range(5, 95, 10)], "town": ["b", "c", "c"]}))
    assert held(second, age=[3, 70, 400]) == held(first, age=[3, 70, 400])
    assert [column.text for column in second.columns if column.attribute == "town"] == ["b", "c"]


@pytest.mark.parametrize("spread", [0, 1], ids=["years", "days"])
def test_bins_follow_cohorts_that_come_and_go(spread):
    rng, encoder = np.random.default_rng(0), ProfileEncoder()
    cohorts = [list(year + spread * rng.random(200)) for year in range(2000, 2030)]
    for last in range(4, 30):
        before, encoder = encoder, encoder.refit(value_table({"x": sum(cohorts[last - 4 : last], [])}))  # noqa: RUF017
        old, new = ({row[0] for row in held(encoder, x=cohorts[k])} for k in (last - 3, last - 1))
        assert not old & new
        assert 4 <= len(encoder.columns) <= 32
    assert encoder.places_in(before)[-1] == len(before.columns)


@pytest.mark.parametrize("count", [20, 3000])
def test_no_edge_is_one_users_number(count):
    salaries = np.random.default_rng(0).choice(np.arange(20_000, 90_000), count, replace=False).tolist()
    exact = sorted(salaries)[count // 2]
    telling = ProfileEncoder((Column("x", Kind.NUMBER, high=exact), Column("x", Kind.NUMBER, low=exact)))
    for encoder in (fitted(x=salaries), telling.refit(value_table({"x": salaries}))):
        assert not {column.low for column in encoder.columns} & set(salaries)
        assert pd.Series([row[0] for row in held(encoder, x=salaries)]).value_counts().min() >= 2


def test_an_attribute_keeps_only_its_commonest_values(monkeypatch):
    monkeypatch.setattr(encoding, "MOST_VALUES", 2)
    assert [column.text for column in fitted(x=list("aabbbccccdd")).columns] == ["b", "c"]


@pytest.mark.parametrize("value", [b"bytes", {"a": 1}, [1j]])
def test_an_unusable_type_is_refused_by_name(value):
    with pytest.raises(InputError, match=r"'photo'.*(bytes|dict|complex)"):
        value_table({"photo": [value]})


@given(COLUMNS, st.randoms())
def test_any_column_encodes_alike_in_any_order_and_after_saving(column, random):
    order = random.sample(range(len(column)), len(column))
    encoder, shuffled = fitted(x=column), [column[row] for row in order]
    assert fitted(x=shuffled) == encoder == ProfileEncoder.from_json(json.loads(json.dumps(encoder.to_json())))
    matrix = encoder.encode(value_table({"x": column}), len(column)).toarray()
    assert (encoder.encode(value_table({"x": shuffled}), len(column)).toarray() == matrix[order]).all()
    assert set(np.linalg.norm(matrix[:, 1:], axis=1).round(5)) <= {0, 1}
