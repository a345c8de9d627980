"""Words, points, lists of floats and shared items, from the raw value to the vector."""

import logging

import numpy as np
import pandas as pd
import pytest
import scipy.sparse as sp
from neo4j.spatial import CartesianPoint, WGS84Point
from numpy.testing import assert_allclose, assert_array_equal

from uppsne_core import UPPSNE
from uppsne_core.data.likeness import NEAREST, look_alikes, tf_idf
from uppsne_core.data.profiles.advice import advise
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import PLAIN, Reading, value_table
from uppsne_core.data.profiles.values import Kind
from uppsne_core.data.profiles.words import words
from uppsne_core.errors import InputError

N = 600
GROUPS = np.arange(N) % 20


def encoded(reading=PLAIN, encoder=ProfileEncoder(), **columns):
    values = value_table(columns, reading)
    encoder = encoder.refit(values)
    return encoder, encoder.encode(values, len(next(iter(columns.values())))), encoder.skipped(values)


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Jazz, JAZZ & rock'n'roll: 24/7!", ["jazz", "rock", "roll", "24"]),
        ("\uff23afe\u0301—Straße🎷Ünal", ["café", "straße", "ünal"]),
        ("The中国好声音。猫", ["the", "中国", "国好", "好声", "声音", "猫"]),
        ("हिन्दी भाषा। 한국어", ["हिन्दी", "भाषा", "한국어"]),
        ("แมว", ["แม", "มว"]),
        ("x" * 41 + " ok", ["ok"]),
        (" " * 5000 + "late", []),
    ],
)
def test_words(text, expected):
    assert words(text) == expected


def test_a_text_counts_by_its_words_however_long_it_is():
    bios = ["I play jazz. " * 100, "Jazz piano", ["Piano", "chess"], 7, None]
    encoder, profiles, _ = encoded(Reading(text=["bio"]), bio=bios)
    assert [column.text for column in encoder.columns] == ["jazz", "piano"]
    assert (profiles.toarray()[:, 1:] > 0).tolist() == [[1, 0], [1, 1], [0, 1], [0, 0], [0, 0]]


def test_nearer_points_share_more_and_another_system_is_counted():
    rng = np.random.default_rng(0)
    towns = np.repeat([[10.75, 59.91], [10.2, 59.74], [-77.04, -12.05]], 20, axis=0) + rng.normal(0, 0.005, (60, 2))
    points = [*map(WGS84Point, towns), {"latitude": 59.91, "longitude": 10.75}, *[CartesianPoint((10.75, 59.91))] * 2]
    _, profiles, skipped = encoded(home=points)
    likeness = (profiles[[60], 1:] @ profiles[:, 1:].T).toarray()[0]
    assert likeness[:20].mean() > likeness[20:40].mean() > likeness[40:60].max() == likeness[61] == 0
    assert skipped == {"home": 2}


def test_floats_of_one_length_are_a_vector_and_the_others_are_counted():
    lists = 100 + np.random.default_rng(0).normal(size=(40, 384))
    column = [*lists, [0.5] * 12, [np.nan] * 384, [1e300] * 384, None]
    encoder, profiles, skipped = encoded(about=column, town=["a"] * 44)
    assert [column.kind for column in encoder.columns] == [Kind.VECTOR] * 384 + [Kind.CATEGORY]
    rows = profiles.toarray()[:, 1:385]
    assert_allclose((rows[0] - rows[1]) * encoder.columns[0].scale, lists[0] - lists[1], atol=1e-4)
    assert np.median(np.linalg.norm(rows[:40], axis=1)) == pytest.approx(1, abs=0.01)
    assert (rows[[40, 41, 43]].any(), rows[42].max(), skipped) == (False, 3, {"about": 2})
    assert encoded(encoder=encoder, about=list(2 * lists), town=["a"] * 40)[0] == encoder


@pytest.mark.parametrize(
    ("column", "encoder"),
    [
        ([[1.0, 2.0], [2.0, 1.0]], ProfileEncoder()),
        ([[0.5, 1.5], [0.5, 1.5, 0.5], [1.5, 0.5, 0.5, 1.5]], ProfileEncoder()),
        ([[0.5, 1.5], [1.5, 0.5]], ProfileEncoder(reads_vectors=False)),
    ],
)
def test_other_lists_of_floats_stay_tags(column, encoder):
    as_text = encoded(x=[list(map(str, value)) for value in column])
    found = encoded(encoder=encoder, x=column)
    assert (found[0].columns, len(found[0].columns)) == (as_text[0].columns, 2)
    assert_array_equal(found[1].toarray(), as_text[1].toarray())


def test_a_blank_attribute_can_be_worked_out_from_the_matrix():
    columns = {"town": list("aab"), "tags": [["x", "y"]] * 3, "about": [[0.1, 0.2], [0.3, 0.1], [0.7, 0.5]]}
    encoder, profiles, _ = encoded(**columns)
    for name in columns:
        blank = encoder.encode(value_table(columns | {name: [None] * 3}), 3)
        assert_allclose(encoder.without(name, profiles).toarray(), blank.toarray(), atol=1e-6)


def test_look_alikes_match_a_full_search():
    values = sp.random_array((300, 200), density=0.05, random_state=0, format="csr", dtype=np.float32)
    cosines = (tf_idf(values) @ tf_idf(values).T).toarray() * (1 - np.eye(300))
    shares = np.where(cosines >= np.sort(cosines)[:, [-NEAREST]], cosines**2, 0)
    shares /= np.maximum(shares.sum(axis=1, keepdims=True), 1e-9)
    assert_allclose(look_alikes(values, np.ones(300, bool)).toarray(), shares + shares.T, atol=1e-5)
    assert set(look_alikes(values, np.arange(300) < 7).nonzero()[0]) == set(range(7))


def items(rng):
    return [[f"i{item}" for item in [*(40 * group + rng.choice(40, 8)), *rng.choice(800, 4)]] for group in GROUPS]


@pytest.mark.parametrize(
    "column",
    [
        items,
        lambda rng: [" ".join(own) for own in items(rng)],
        lambda rng: list(map(WGS84Point, rng.uniform(-60, 60, (20, 2))[GROUPS] + rng.normal(0, 0.2, (N, 2)))),
        lambda rng: list(rng.normal(size=(20, 96))[GROUPS] + rng.normal(size=(N, 96))),
    ],
    ids=["items", "words", "points", "vectors"],
)
def test_users_without_any_friendships_find_their_own_kind(column):
    profiles = pd.DataFrame({"x": column(np.random.default_rng(0))})
    fitted = UPPSNE(text=["x"] if isinstance(profiles.x[0], str) else []).fit(sp.csr_array((N, N)), profiles)
    nearest = np.argsort(-fitted.embedding_ @ fitted.embedding_.T, axis=1)[:, 1:11]
    assert np.mean(GROUPS[nearest] == GROUPS[:, None]) > 0.9
    assert_allclose(fitted.transform(profiles), fitted.embedding_, atol=1e-6)


def test_an_unknown_text_column_is_refused_and_skipped_lists_are_counted(caplog):
    with pytest.raises(InputError, match=r"text names 'boi'.*Did you mean 'bio'"):
        UPPSNE(text="boi").fit(np.eye(2), [{"bio": "a"}] * 2)
    with caplog.at_level(logging.WARNING):
        UPPSNE(rounds=1).fit(np.eye(3), [{"x": [0.1, 0.2]}, {"x": [0.3, 0.4]}, {"x": [0.5, 0.6, 0.7]}])
    assert "'x' was skipped for 1 users" in caplog.text


@pytest.mark.parametrize(
    ("name", "value", "note"),
    [
        ("bio", "I like to write rather long sentences about number {}", "text, 100%"),
        ("jobTitle", "Senior engineer {}", "text, 100%"),
        ("about", "我喜欢在周末和朋友们一起去山里徒步旅行和拍照片{}", "text, 100%"),
        ("bio", "Do write to me some time soon at me{}@example.com", "contact details"),
        ("delivery", "Leave it at the door of {} Baker Street in London", "contact details"),
        ("legal_name", "Ana María de la Cruz y Borbón {}", "personal names"),
        ("author", "Ana Cruz{}", "identifier"),
    ],
)
def test_free_text_is_proposed_unless_it_is_personal(name, value, note):
    advice = advise(name, [value.format(number) for number in range(50)])
    assert (note in advice.note, advice.use, advice.is_text) == (True, *["text," in note] * 2)
