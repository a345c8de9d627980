import json
import os
import re

import numpy as np
import pandas as pd
import pytest

from tests.support import cli, command, frames, read_vectors
from uppsne_connectors.config import Config
from uppsne_connectors.demo import CONFIG
from uppsne_core import UPPSNE
from uppsne_core.errors import InputError
from uppsne_core.pipeline.store import Store


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    users, edges = frames()
    users.to_parquet("users.parquet")
    edges.to_parquet("all.parquet")
    edges.sample(frac=0.9, random_state=0).to_parquet("edges.parquet")
    return tmp_path


def embed(*options, users="users.parquet", edges="edges.parquet", out="out.parquet"):
    result = cli("embed", "--users", users, "--edges", edges, "--out", out, *options)
    assert "Published" in result.stdout
    return read_vectors(out)


def test_csv_gives_the_vectors_of_parquet(folder):
    pd.read_parquet("users.parquet").to_csv("users.csv")
    pd.read_parquet("edges.parquet").to_csv("edges.csv", sep=";", index=False)
    vectors = embed()
    assert vectors.shape == (600, 128)
    assert embed("--threads", 1, users="users.csv", edges="edges.csv").equals(vectors)
    assert not embed("--seed", 1).equals(vectors)
    assert not embed("--model", "profile").equals(vectors)


def test_an_input_is_never_overwritten(folder):
    with pytest.raises(InputError, match="is an input"):
        embed(out="users.parquet")


def test_an_error_is_one_message_without_a_traceback(folder):
    done = command("embed", "--users", "[red]nobody.csv", "--edges", "edges.parquet", "--out", "out.parquet")
    assert (done.returncode, done.stderr) == (1, "Error: There is no file [red]nobody.csv. Check the path.\n")


def test_evaluate_scores_vectors_beside_the_profile(folder):
    embed("--ignore", "city")
    files = (
        "--vectors",
        "out.parquet",
        "--users",
        "users.parquet",
        "--edges",
        "edges.parquet",
        "--hidden",
        "all.parquet",
    )
    printed = cli("evaluate", *files, "--label", "city").stdout
    scores = {
        name: (float(ours), float(theirs))
        for name, ours, theirs in re.findall(r"(.+?) +([\d.]+) +([\d.]+) *\n", printed)
    }
    assert {"accuracy at 1%", "accuracy at 10%", "k-means accuracy", "k-means NMI"} < set(scores)
    assert scores["friend recall"][0] > 1.3 * scores["friend recall"][1]
    assert scores["accuracy at 10%"][1] < 100  # the label is kept out of the baseline


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("attributes", "atributes", "graph: unknown setting 'atributes'. Did you mean 'attributes'"),
        ("[output]", "[outputs]", "unknown setting 'outputs'"),
        ('key = "id"', "", "graph.key: Field required"),
        ('"embedding"', '"city"', "also read as input"),
        ('["FRIEND"]', '"FRIEND"', "graph.relationships: Input should be a valid list"),
        ('"User"', "User", "not valid TOML"),
        ("[output]", '[state]\nfolder = "s3://me:hunter2@bucket"\n[output]', r"^(?!.*hunter2).*holds a password"),
    ],
)
def test_a_bad_setting_is_named(tmp_path, old, new, message):
    (tmp_path / "uppsne.toml").write_text(CONFIG.replace(old, new))
    with pytest.raises(InputError, match=message):
        Config.load(tmp_path / "uppsne.toml")


def test_exit_codes_tell_a_failed_gate_from_a_fault_worth_retrying(folder):
    embed("--state", "state")
    pd.read_parquet("edges.parquet")[::2].to_parquet("edges.parquet")
    again = "embed", "--users", "users.parquet", "--edges", "edges.parquet", "--out", "out.parquet", "--state", "state"
    rejected = command(*again)
    assert (rejected.returncode, "failed the gate" in rejected.stderr) == (3, True)
    with Store("state").exclusive():
        busy = command(*again)
    assert (busy.returncode, "Another run" in busy.stderr) == (75, True)


def test_text_and_vectors_in_a_csv_need_no_friendships(folder):
    rows = [f'{k},"{k % 3} Jazz piano, opus {k}","[{k / 7}, -1e-0{k % 5}]"' for k in range(30)]
    (folder / "bios.csv").write_text("\n".join(["id,bio,taste", *rows]))
    cli("embed", "--users", "bios.csv", "--text", "bio", "--out", "out.parquet", "--state", "state", "--no-tune")
    model = UPPSNE.load(next(folder.glob("state/runs/*/model.npz")))
    assert [column.text for column in model.model_.map.encoder.columns] == ["jazz", "opus", "piano", "0", "1"]
    assert np.allclose(model.transform([{"bio": "opus PIANO jazz", "taste": [0.0, -1.0]}]), model.embedding_[0])
    with pytest.raises(InputError, match=r"no column 'boi'. Did you mean 'bio'"):
        cli("embed", "--users", "bios.csv", "--text", "boi", "--out", "out.parquet")


def test_commands_report_as_json_and_logs_carry_the_time_and_the_run(folder):
    done = command("embed", "--users", "users.parquet", "--out", "out.parquet", "--state", "state", "--json")
    run = json.loads(done.stdout)
    assert all(re.match(rf"\d{{4}}-\d\d-\d\dT[\d:]{{8}}Z {run['id']} INFO ", line) for line in done.stderr.splitlines())
    assert [(each["id"], each["in_use"]) for each in json.loads(cli("runs", "--json", "--state", "state").stdout)] == [
        (run["id"], True)
    ]
    status = json.loads(cli("status", "--json", "--state", "state").stdout)
    assert (status["level"], status["in_use"]["figures"]["publish"]["written"]) == ("good", 600)
    stale = cli("status", "--prometheus", "--max-age-hours", 0, "--state", "state").stdout.splitlines()
    assert {'uppsne_healthy{output="state"} 0.0', 'uppsne_users{output="state"} 600.0'} < set(stale)
    assert re.fullmatch(r"uppsne \d+\.\d+\.\d+\n", cli("--version").stdout)
    asking = {"_UPPSNE_COMPLETE": "complete_bash", "COMP_WORDS": "uppsne rec", "COMP_CWORD": "1"}
    assert command(env=os.environ | asking).stdout.split() == ["recommend"]
