import gzip
from datetime import date

import pytest

from uppsne_connectors.files.options import FileOptions
from uppsne_connectors.files.source import FileSource
from uppsne_core.errors import InputError

USERS = 'id,town,age\n1,Köln,30\n2,"Paris, TX",\n3,,41\n'
PROFILES = {"town": ["Köln", "Paris, TX", None], "age": [30, None, 41]}
EDGES = "source,target\n1,2\n2,3\n"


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
    ],
)
def test_ordinary_user_files_read_like_a_clean_one(source, text):
    keys, attributes = source(text).table
    assert (keys.to_pylist(), attributes.to_pydict()) == ([1, 2, 3], PROFILES)


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("edges.csv", "Friends\n\nTarget;Source\n2;1\n;\n3;2\n"),
        ("edges.csv", "source,target\n1.0,2.0\n2.0,3.0\n"),
        ("edges.csv", "1,2\n2,3\n"),
        ("edges.txt", "# Undirected graph: source to target\n# FromNodeId\tToNodeId\n1\t2\n\n2\t3\n"),
        ("edges.txt", "1  2 1200000000\n2 3 1200000001\n"),
        ("edges.txt.gz", gzip.compress(b"% comment\n1 2\n2 3", mtime=0)),
    ],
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
        ({"users": USERS + ",a,1\n"}, "1 users have no key"),
        ({"users": USERS + "Total,,71\n"}, "looks like a sum"),
        ({"users": ""}, "is empty"),
        ({"users": "id,town\n"}, "holds no users"),
        ({"users": "uid,town\n1,a\n"}, "no column 'id'. Did you mean 'uid'"),
        ({"users": "id,a,a\n1,2,3\n"}, "two columns named 'a'"),
        ({"users": "id;x\n1;1.234\n2;999\n"}, "--decimal"),
        ({"users": "id;x\n1;01/02/2024\n"}, "--date-format"),
        ({"edges": "from,to\n1,2\n"}, "no column 'source'"),
        ({"edges": "source,target\nu1,u2\n1,2\nu2,u3\n"}, "2 of 3 friendships name a user who does not exist"),
        ({"edges": "source,target,weight\n1,2,high\n"}, "must hold numbers"),
        ({"edges": "junk", "edge_file": "edges.parquet"}, "not a whole Parquet file"),
    ],
)
def test_a_bad_file_is_refused_with_its_cause(source, files, message):
    with pytest.raises(InputError, match=message):
        source(**files).numbered()
