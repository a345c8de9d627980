import gzip
import io
import lzma
import zipfile
from datetime import date
from uuid import UUID

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from uppsne_connectors.files import delimited
from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.source import FileSource
from uppsne_core.errors import InputError

USERS = 'id,town,age\n1,Köln,30\n2,"Paris, TX",\n3,,41\n'
PROFILES = {"town": ["Köln", "Paris, TX", None], "age": [30, None, 41]}
EDGES = "source,target\n1,2\n2,3\n"


def zipped(*names):
    with zipfile.ZipFile(content := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(zipfile.ZipInfo(name), EDGES)
    return content.getvalue()


@pytest.fixture
def source(tmp_path):
    def make(users=USERS, edges=EDGES, edge_file="edges.csv", **options):
        for name, content in {"users.csv": users, edge_file: edges}.items():
            (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return FileSource(tmp_path / "users.csv", tmp_path / edge_file, FileOptions(**options))

    return make


def pairs(source):
    friendships, _ = source.numbered()
    return list(zip(friendships.sources.tolist(), friendships.targets.tolist(), strict=True))


@pytest.mark.parametrize(
    "text",
    [
        USERS,
        "\ufeff" + USERS.replace("\n", "\r\n"),
        USERS.replace("\n", "\r"),
        "id;town;age\n1;Köln;30\n2;Paris, TX;\n3;;41",
        "id\ttown\tage\n1\tKöln\t30\n2\tParis, TX\tNULL\n3\t\t41\n",
        "sep=;\nid;town;age;;\n1;Köln;30;;\n;;;;\n2;Paris, TX;NA;;\n3;;41;;\n",
        "Users by id\nExported, 2024\n\n" + USERS.replace("\n2", "\n\n2") + "\n\n",
        ',ID, town , age\n0,1, Köln, 30\n1,2, "Paris, TX",\n2,3,,41\n',
        USERS.replace("3,", "id,town,age\n3,"),
        USERS.replace("\n1,", "\n1.0,").replace("\n2,", "\n2.0,"),
        'uid:ID(User),town:string,age:int,note:IGNORE\n1,Köln,30,a\n2,"Paris, TX",,b\n3,,41,c\n',
        'id,town,age\n1,"""Köln""",30\n2,"""Paris, TX""",null\n3,null,41\n',
    ],
)
@pytest.mark.parametrize("block", [1, 1 << 20])
def test_ordinary_user_files_read_like_a_clean_one(source, text, block, monkeypatch):
    monkeypatch.setattr(delimited, "BLOCK", block)
    monkeypatch.setattr(delimited, "HEAD_LINES", 5 if "Exported" in text else 2)
    keys, attributes = source(text).table
    assert (keys.to_pylist(), attributes.to_pydict()) == ([1, 2, 3], PROFILES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("edges.csv", "Friends\n\nTarget;Source\n2;1\n;\n3;2\n"),
        ("edges.csv", "source,target\n1.0,2.0\n2.0,3.0\n"),
        ("edges.csv", "1,2\n2,3\n"),
        ("edges.txt", "# Undirected graph: source to target\n# FromNodeId\tToNodeId\n1\t2\n\n2\t3\n"),
        ("edges.txt", "1  2\n2\t3 \n"),
        ("edges.csv", "source,target\n1e+00,2\n2,3\n"),
        ("edges.csv", ":START_ID(User),:END_ID(User),:TYPE\n1,2,KNOWS\n2,3,KNOWS\n"),
        ("edges.csv", "Person.id|Person.id|creationDate\n1|2|7\n2|3|8\n"),
        ("edges.csv", "creationDate|Person1Id|Person2Id\n7|1|2\n8|2|3\n"),
        ("edges.txt", "1 2 {}\n2 3 {'since': 2020, 'how': 'at work'}\n"),
        ("edges.adjlist", "#x\n2 1 3\n1\n3\n"),
        ("edges.csv.zst", pa.compress(EDGES.encode(), "zstd", asbytes=True)),
        ("edges.csv.xz", lzma.compress(EDGES.encode())),
        ("edges.zip", zipped("edges.csv", "__MACOSX/._edges.csv")),
        ("edges.txt.gz", gzip.compress(b"% comment\n1 2\n2 3", mtime=0)),
    ],
    ids=lambda value: value if isinstance(value, str) else "bytes",
)
def test_ordinary_edge_files_read_like_a_clean_one(source, name, content):
    assert pairs(source(edges=content, edge_file=name)) == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    ("cells", "options", "expected"),
    [
        (["1,5", "12,25"], {}, [1.5, 12.25]),
        (["1.5", "-2e-05"], {}, [1.5, -2e-5]),
        (["1,234.5", "999"], {}, [1234.5, 999]),
        (["1.234", "999"], {"decimal": ","}, [1234, 999]),
        (["01067", "10115"], {}, ["01067", "10115"]),
        (["(0.25)", "3-"], {}, [-0.25, -3]),
        (["#DIV/0!", "3"], {}, [None, 3]),
        (["14 Mar 2021", "2 November 2020"], {}, [date(2021, 3, 14), date(2020, 11, 2)]),
        (["NA", "DE"], {}, ["NA", "DE"]),
        (["TRUE", "false"], {}, [True, False]),
        (['["a, b", null]', "['c' \"d'e\"]"], {}, [["a, b"], ["c", "d'e"]]),
        (["[1 2]", "[3, 4]"], {}, [["1", "2"], ["3", "4"]]),
        (["a|b", "c"], {"lists": ["x"]}, [["a", "b"], ["c"]]),
        (["['a', 'b']", "c"], {}, [["a", "b"], ["c"]]),
        (["[deleted]", "c"], {}, ["[deleted]", "c"]),
        (["[np.str_('a, b'), 'c']", "[np.int64(3)]"], {}, [["a, b", "c"], ["3"]]),
        (["['90s, rock 'n' roll]", "[[1], [2]]"], {}, [["'90s", "rock 'n' roll"], ["1", "2"]]),
        (['{a,"b c",NULL}', "{}"], {}, [["a", "b c"], []]),
        (['c("a", NA)', "('b',)"], {}, [["a"], ["b"]]),
        (["2999", "3e3"], {}, [2999, 3000]),
        (["1234567890123456789", "1"], {}, [1234567890123456789, 1]),
        (["Nan", "NaN"], {}, ["Nan", None]),
        (['"two\nlines"', "one"], {}, ["two\nlines", "one"]),
    ],
)
def test_cells_get_their_types(source, cells, options, expected):
    assert source(f"id\tx\n1\t{cells[0]}\n2\t{cells[1]}\n", **options).table[1]["x"].to_pylist() == expected


def test_a_stray_word_leaves_the_other_numbers_readable(source):
    assert source("id;x\n1;1,5\n2;2,25\n3;about 4\n").table[1]["x"].to_pylist() == ["1.5", "2.25", "about 4"]


def test_keys_stay_as_they_are(source):
    files = source("id\n007\n7\nNA\n", "source,target\n007,NA\n")
    assert (files.table[0].to_pylist(), pairs(files)) == (["007", "7", "NA"], [(0, 2)])


def test_options_name_the_columns_the_encoding_and_the_dates(source):
    files = source(
        "Nr;Größe;seit\n1;groß;01.02.2024\n2;klein;\n3;;\n".encode("cp1252"),
        "von;zu;Stärke\n1;2;0,5\n2;3;2\n".encode("cp1252"),
        **{"id_column": "Nr", "source_column": "von", "target_column": "zu", "weight_column": "Stärke"},
        **{"encoding": "cp1252", "date_format": "%d.%m.%Y"},
    )
    assert files.table[1]["Größe"].to_pylist() == ["groß", "klein", None]
    assert str(files.table[1]["seit"][0]) == "2024-02-01"
    assert files.numbered()[0].weights.tolist() == [0.5, 2]


def test_a_few_edges_to_unknown_users_are_counted(source):
    assert source(edges=EDGES + "3,99\n").numbered()[1] == 1


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({"users": "Title\n\n" + USERS + "4,a,1,b,c\n"}, "Line 7 of .* 5 fields, but there are 3"),
        ({"users": USERS + "4,a\n"}, "Line 5 of .* 2 fields"),
        ({"users": USERS + '4,"a,1\n5,b,2\n'}, "Line 5 of .* quotes"),
        ({"edges": EDGES + "3\n"}, "Line 4 of"),
        ({"users": USERS.encode("cp1252")}, "--encoding"),
        ({"users": USERS.encode("utf-16")}, "--encoding"),
        ({"users": USERS + "1,a,1\n"}, "repeat, such as 1"),
        ({"users": USERS + ",a,1\n"}, "Line 5 of .* has no key"),
        ({"users": 'id\tx\n1\ta\n2\t"tall\n3\tb\n4\t6 ft 2"\n'}, "Line 3 of .* take in the rows below"),
        ({"users": 'id,x\n1,"the \\"A\\" team"\n'}, "Line 2 of .* backslash"),
        ({"users": "id,,x\n1,a,b\n"}, "Line 2 of .* column 2, which has no name"),
        ({"users": "1,Oslo\n2,Lima\n"}, "no header line"),
        ({"users": "id\n1\n1.23457E+18\n"}, "'1.23457E\\+18' .* lost digits"),
        ({"users": 'id;x\n1;[{"a": 1}]\n'}, r"users\.csv: Column 'x' holds maps"),
        ({"users": "id;x\n1;[1 2 ... 8 9]\n"}, "cut short"),
        ({"users": "id;x\n1;1.981\n2;1.982\n"}, "--decimal"),
        ({"users": "id,_id,_labels,_start,_end\n1,1,:User,,\n"}, "mixes nodes and relationships"),
        ({"users": gzip.compress(USERS.encode(), mtime=0)}, "If it is compressed"),
        ({"edges": "1,2,-1\n2,3,1\n"}, "column 3 would be lost"),
        ({"edges": "1 2\n2 3 1\n", "edge_file": "edges.txt"}, "Line 2 of .* adjacency list"),
        ({"edges": "%%MatrixMarket matrix\n3 3 1\n2 1\n"}, "MatrixMarket"),
        ({"edges": ":START_ID,:END_ID,:TYPE\n1,2,FRIEND\n2,3,BLOCKED\n"}, "both 'BLOCKED' and 'FRIEND'"),
        ({"edges": "source,target,weight\n1,2,inf\n2,3,1\n"}, r"edges\.csv .* not finite, such as 'inf'"),
        ({"edge_file": "edges.csv.gz"}, r"edges\.csv\.gz cannot be unpacked"),
        ({"edges": gzip.compress(EDGES.encode(), mtime=0)[:-9], "edge_file": "edges.gz"}, "cut short"),
        ({"edges": zipped("a.csv")[:-30], "edge_file": "edges.zip"}, "cut short"),
        ({"edges": zipped("a.csv", "b.csv"), "edge_file": "edges.zip"}, "holds 2 files"),
        ({"users": USERS + "Total,,71\n"}, "looks like a sum"),
        ({"users": ""}, "is empty"),
        ({"users": "id,town\n"}, "holds no users"),
        ({"users": "uid,town\n1,a\n"}, "no column 'id'. Did you mean 'uid'"),
        ({"users": "id,a,a\n1,2,3\n"}, "two columns named 'a'"),
        ({"users": "id;x\n1;1.234\n2;999\n"}, "--decimal"),
        ({"users": "id;x\n1;01/02/2024\n"}, "--date-format"),
        ({"edges": "from,to\n1,2\n"}, "no column 'source'"),
        ({"edges": "source,target\nu1,u2\n1,2\nu2,u3\n"}, "2 of 3 friendships name a user who does not exist"),
        ({"edges": "source,target,weight\n1,2,high\n"}, "must hold numbers, but one cell is 'high'"),
        ({"edges": "junk", "edge_file": "edges.parquet"}, "not a whole Parquet file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(source, files, message):
    with pytest.raises(InputError, match=message):
        source(**files).numbered()


@pytest.mark.parametrize(
    ("edges", "options"),
    [
        (":START_ID,weight:int,:END_ID\n1,1,2\n2,5,3\n", {}),
        ("1 2 {}\n2 3 {'since': 1, 'weight': np.float64(5.0)}\n", {}),
        ("1 2 1\n2 3 5\n", {"weight_column": "3"}),
        ("n,n,weight\n1,2,NA\n2,3,5\n", {"source_column": "n", "target_column": "n"}),
    ],
)
def test_weights_are_found_wherever_they_are_kept(source, edges, options):
    assert source(edges=edges, **options).numbered()[0].weights.tolist() == [1, 5]


def test_typed_headers_and_tabs_keep_their_text(source):
    files = source('name:ID,tags:string[],zip:string\nAnn Li,"a,b;c",123\nBo,,4\n', "Ann Li\tBo\n", "edges.txt")
    assert (files.table[1].to_pydict(), pairs(files)) == ({"tags": [["a,b", "c"], None], "zip": ["123", "4"]}, [(0, 1)])


@pytest.mark.parametrize(
    ("keys", "spelt"),
    [
        (pa.array([1, 2**63], pa.uint64()), ["1", str(2**63)]),
        (pa.array([1, 2**62], pa.uint64()), [1, 2**62]),
        (pa.array([UUID(int=k).bytes for k in (1, 2)], pa.uuid()), [str(UUID(int=k)) for k in (1, 2)]),
    ],
)
def test_parquet_keys_of_other_types_stay_as_they_are(tmp_path, keys, spelt):
    pq.write_table(pa.table({"id": keys}), tmp_path / "users.parquet.gzip")
    pq.write_table(pa.table({"source": keys[:1], "target": keys[1:]}), tmp_path / "edges")
    files = FileSource(tmp_path / "users.parquet.gzip", tmp_path / "edges")
    assert (files.keys().to_pylist(), pairs(files)) == (spelt, [(0, 1)])


def test_folders_of_parts_and_a_pandas_index(tmp_path):
    users = pd.DataFrame({"town": ["a b", "c", "c"], "age": [1, 2, 3]}, index=pd.RangeIndex(5, 11, 2, name="id"))
    users.to_parquet(tmp_path / "indexed.parquet")
    users.reset_index().to_parquet(tmp_path / "parts", partition_cols=["town"], index=False)
    (tmp_path / "edges").mkdir()
    for name, text in {"_SUCCESS": "", "part-0.csv": "source,target\n5,7", "part-1.csv": "source,target\n7,9"}.items():
        (tmp_path / "edges" / name).write_text(text)
    for name in ("indexed.parquet", "parts"):
        files = FileSource(tmp_path / name, tmp_path / "edges")
        assert (files.keys().to_pylist(), files.table[1].to_pydict()) == ([5, 7, 9], users.to_dict("list"))
        assert pairs(files) == [(0, 1), (1, 2)]


@pytest.mark.parametrize(
    "column", [pa.array([2**31 - 1], pa.date32()), pa.array([[("a", 1)]], pa.map_(pa.string(), pa.int8()))]
)
def test_a_parquet_column_that_cannot_be_used_is_named(tmp_path, column):
    pq.write_table(pa.table({"id": [1], "odd": column}), tmp_path / "users.parquet")
    with pytest.raises(InputError, match=r"users\.parquet: Attribute 'odd'"):
        FileSource(tmp_path / "users.parquet", None).check(())
