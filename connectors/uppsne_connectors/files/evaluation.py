"""`uppsne evaluate`: from files to a scorecard."""

from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from uppsne_connectors.files.layout import missing_column
from uppsne_connectors.files.sink import read_vectors
from uppsne_connectors.files.source import FileSource
from uppsne_connectors.files.tables import read_keyed
from uppsne_core.arrays import Ints
from uppsne_core.data.keys import rows_of
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import arrow_columns, value_table
from uppsne_core.data.profiles.values import normal_text
from uppsne_core.errors import InputError
from uppsne_core.evaluation.scorecard import Scores, friend_scores, label_scores

FEWEST_LABELLED = 20


def evaluate_files(
    source: FileSource, vectors: Path, hidden: Path | None, labels: Path | None, label: str | None
) -> Scores:
    keys, attributes = source.table
    embedding = read_vectors(vectors, keys)
    profile = {name: column for name, column in arrow_columns(attributes).items() if name != label}
    values = value_table(profile, source.reading)
    profiles = ProfileEncoder().refit(values).encode(values, len(keys))
    scores: Scores = {}
    if label:
        labelled = read_keyed(labels, source.options) if labels else source.table
        scores |= label_scores(embedding, profiles, label_codes(keys, *labelled, label, labels or Path("--users")))
    if hidden:
        (known, _), (wanted, _) = source.numbered(), source.numbered(hidden)
        wanted = wanted.without(known)
        if wanted.size == 0:
            raise InputError(f"Every friendship in {hidden} is also in --edges. Train without some, and name those.")
        scores |= friend_scores(embedding, profiles, known.graph(len(keys)), wanted.graph(len(keys)))
    return scores


def label_codes(keys: pa.Array, labelled: pa.Array, table: pa.Table, name: str, path: Path) -> Ints:
    if name not in table.column_names:
        raise missing_column(path, name, table.column_names)
    spelt = [
        None if value is None or value != value else normal_text(str(value)) or None
        for value in table[name].to_pylist()
    ]
    codes: Ints = np.append(pd.factorize(pd.Series(spelt, dtype=object))[0], -1)[rows_of(keys, labelled)]
    if (codes >= 0).sum() < FEWEST_LABELLED or len(np.unique(codes[codes >= 0])) < 2:
        raise InputError(f"Column {name!r} must label at least {FEWEST_LABELLED} of the users, in two or more classes.")
    return codes
