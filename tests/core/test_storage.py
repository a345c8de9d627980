"""Files of arrays, and the cache of compiled kernels."""

import os
import subprocess
import sys

import numpy as np
import psutil
import pyarrow as pa
import pytest
from numpy.testing import assert_array_equal
from upath import UPath

from uppsne_core.arrays import take_rows
from uppsne_core.data.keys import as_keys
from uppsne_core.data.links import Links
from uppsne_core.data.profiles.encoder import ProfileEncoder
from uppsne_core.data.profiles.table import value_table
from uppsne_core.errors import InputError
from uppsne_core.io import tables
from uppsne_core.io.arrays import ArrayFile, write_arrays
from uppsne_core.io.atomic import atomic
from uppsne_core.io.memory import release_memory
from uppsne_core.pipeline.encoded import Encoded, EncodedFile

TABLE = np.arange(210_000, dtype=np.float32).reshape(-1, 3)


@pytest.fixture(params=["disk", "bucket"])
def folder(request, tmp_path):
    return UPath(tmp_path if request.param == "disk" else f"memory://{tmp_path}")


def test_an_array_can_be_read_whole_mapped_or_by_rows(folder):
    write_arrays(folder / "a.npz", {"x": 1}, {"odd": np.ones(3, np.int8), "table": TABLE, "none": TABLE[:0]})
    file, rows = ArrayFile(folder / "a.npz", "test"), np.array([69_999, 5, 40_000, 5])
    assert (file.header, file.names) == ({"x": 1}, {"odd", "table", "none"})
    for name, array in {"table": TABLE, "none": TABLE[:0]}.items():
        for found in (file.read(name), file.map(name), file.rows(name)[:]):
            assert_array_equal(found, array, strict=True)
    assert_array_equal(file.rows("table")[32_000:33_000], TABLE[32_000:33_000])
    assert_array_equal(file.rows("table")[rows], TABLE[rows])


def test_a_mapped_array_stays_in_its_file_which_numpy_can_open(tmp_path):
    write_arrays(tmp_path / "a.npz", {}, {"odd": np.ones(3, np.int8), "table": TABLE})
    mapped = ArrayFile(tmp_path / "a.npz", "test").map("table")
    assert isinstance(mapped.base, np.memmap)
    mapped[:] = 0
    assert_array_equal(np.load(tmp_path / "a.npz")["table"], TABLE)


def test_mapped_pages_are_let_go_and_come_back(tmp_path):
    write_arrays(tmp_path / "a.npz", {}, {"ones": np.ones(50_000_000, np.int8)})
    mapped, process = ArrayFile(tmp_path / "a.npz", "test").map("ones"), psutil.Process()
    assert mapped.all()
    before = process.memory_info().shared
    release_memory()
    assert before - process.memory_info().shared > 45e6 and mapped.all()


def test_a_table_carried_over_from_a_file_is_like_a_copy(folder, monkeypatch):
    monkeypatch.setattr(tables, "IN_MEMORY_BYTES", 0)
    rng, source = np.random.default_rng(0), TABLE.reshape(-1, 6)
    write_arrays(folder / "a.npz", {}, {"table": source})
    rows = rng.integers(-500, len(source), 40_000).clip(-1)
    table, copy = tables.carried_over(ArrayFile(folder / "a.npz", "test").rows("table"), rows), take_rows(source, rows)
    assert isinstance(table, tables.CarriedOver)
    places = [slice(0, 0), slice(5, 20_000), rng.permutation(40_000)[:300], np.arange(30_000, 30_010), slice(None)]
    for changed in places:
        table[changed] = copy[changed] = rng.random(copy[changed].shape, np.float32)
        for asked in places:
            assert_array_equal(table[asked], copy[asked], strict=True)


@pytest.mark.parametrize("way", ["read", "map", "rows"])
def test_a_flipped_bit_is_noticed_and_its_file_named(folder, way):
    write_arrays(folder / "a.npz", {}, {"table": TABLE})
    content = bytearray((folder / "a.npz").read_bytes())
    content[400_000] ^= 1
    (folder / "a.npz").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.npz is not a whole"):
        getattr(ArrayFile(folder / "a.npz", "test"), way)("table")


def test_a_file_appears_whole_or_not_at_all(tmp_path):
    with atomic(tmp_path / "a") as file:
        file.write(b"old")
    with pytest.raises(KeyboardInterrupt), atomic(tmp_path / "a") as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(path.name, path.read_bytes()) for path in tmp_path.iterdir()] == [("a", b"old")]


@pytest.mark.parametrize("keys", [[1, 2, 2**62], ["", "b", "ü"]])
def test_a_dataset_keeps_its_keys_directions_weights_and_real_values(folder, keys):
    links = Links.clean(3, np.array([0, 1, 2]), np.array([1, 0, 1]), [1, 3, 2], directed=True)
    values = value_table({"x": list("aab")})
    encoder = ProfileEncoder().refit(values)
    encoded = Encoded.of(as_keys(keys, "Keys"), links, encoder, encoder.encode(values, 3), None, 1)
    encoded.data.profiles.data[1] = -0.37
    encoded.save(folder)
    loaded = EncodedFile(folder)
    assert (loaded.keys.to_pylist(), loaded.encoder) == (keys, encoded.data.encoder)
    assert loaded.keys.type in (pa.int64(), pa.large_string())
    np.testing.assert_equal(loaded.split, encoded.split)
    np.testing.assert_equal(loaded.data.graph, encoded.data.graph)
    assert_array_equal(loaded.data.profiles.toarray(), encoded.data.profiles.toarray())
    assert loaded.data.graph.directions.tolist() == [3, 3, 2, 1]
    assert loaded.data.graph.weights[0] > loaded.data.graph.weights[2]


def test_a_kernel_is_compiled_again_when_a_file_that_it_depends_on_changes(tmp_path):
    (package := tmp_path / "package").mkdir()
    head = "from uppsne_core.compiled.jit import kernel\n"
    (package / "middle.py").write_text(f"{head}from package.far import N\n@kernel\ndef inner():\n    return N")
    (package / "near.py").write_text(
        f"{head}from package.middle import inner\n@kernel\ndef outer():\n    return inner()"
    )

    def answer(number):
        (package / "far.py").write_text(f"N = {number}")
        script = "from package.near import outer; print(outer(), outer.stats.cache_hits.total())"
        env = os.environ | {"NUMBA_CACHE_DIR": str(tmp_path / "cache")}
        return subprocess.check_output([sys.executable, "-Bc", script], cwd=tmp_path, env=env, text=True).strip()

    assert [answer(1), answer(1), answer(2)] == ["1 0", "1 1", "2 0"]
