import json
import os
import signal
import threading
from datetime import datetime, timezone

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.csv
import pytest
from safetensors.numpy import load_file

import poise


def bytes_of(model, folder):
    model.save(folder / "saved")
    return (folder / "saved").read_bytes()


def test_python_and_the_command_agree(command, city, tmp_path):
    path = tmp_path / "model"
    printed = json.loads(command("train", city, "--set", "dim=8", "--hide-query-time", "--out", path, "--json"))
    model = poise.train(city, set={"dim": 8}, hide_query_time=True, new_only=False)
    assert bytes_of(model, tmp_path) == path.read_bytes()
    assert model.results["test"] == printed["test"]
    assert poise.load(path).evaluate(city) == model.metrics
    assert model.metrics["mrr"][0].as_py() == printed["test"]["all"]["mrr"]

    flags = ("--user", "u03", "--at", "2024-06-01T12:00Z", "--near", "45.1,10", "--top", 4, "--json")
    expected = json.loads(command("recommend", path, city, *flags))["recommendations"]
    data = poise.read(city)
    assert model.recommend(data, top=4, user=["u01", "u02"]).num_rows == 8
    for source in (city, data):
        at = datetime(2024, 6, 1, 12, tzinfo=timezone.utc)
        assert model.recommend(source, top=4, user="u03", at=at, near=(45.1, 10)).to_pylist() == expected
    places = [row["place"] for row in expected[:2]]
    chosen = model.recommend(data, queries=pd.DataFrame({"user": ["u03"]}), candidates=places, explain=True)
    assert sorted(chosen["place"].to_pylist()) == sorted(places)
    assert "visits" in chosen.column_names


def test_every_kind_of_table_gives_the_model_of_its_file(city, tmp_path):
    arrow = pyarrow.csv.read_csv(city)
    frame = pd.read_csv(city, dtype={"place": "category"}, parse_dates=["time"])
    frame.to_parquet(tmp_path / "city.parquet")
    tables = [
        arrow,
        pa.concat_tables([arrow.slice(1001), arrow.slice(0, 1001)]),
        frame.sample(frac=1, random_state=0),
        pl.read_csv(city),
        pl.read_csv(city, infer_schema=False),
        pl.read_csv(city, try_parse_dates=True).with_columns(pl.col("user").cast(pl.Categorical)),
        tmp_path / "city.parquet",
    ]
    expected = bytes_of(poise.train(city, epochs=1), tmp_path)
    for table in tables:
        assert bytes_of(poise.train(table, epochs=1), tmp_path) == expected


def test_cells_keep_their_meaning():
    times = pd.date_range("2024-01-01", periods=40, freq="h", tz="Asia/Tokyo")
    frame = pd.DataFrame({"user": 2**63 + 5, "place": [7.0, 8.0] * 20, "time": times, "lat": np.nan, "lon": 1.0})
    row = poise.train(frame, "frequent").recommend(frame, top=1, at="2024-01-01 00:30").to_pylist()[0]
    assert (row["user"], row["place"], row["time"]) == (str(2**63 + 5), "7", "2024-01-01T00:30:00+09:00")
    frame.loc[2, "time"] = pd.NaT
    with pytest.raises(poise.InputError, match="row 3"):
        poise.read(frame)


def test_weights_are_those_of_the_file(city, tmp_path):
    model = poise.train(city, "bpr", set={"dim": 5}, epochs=2, out=tmp_path / "model")
    assert np.array_equal(model.place_embeddings, load_file(tmp_path / "model")["weights.places"])
    best = model.recommend(city, top=1, user=model.user_ids[3], min_visitors=0)["place"][0].as_py()
    assert best == model.place_ids[np.argmax(model.place_embeddings @ model.user_embeddings[3])]
    assert poise.train(city, "tlda").topics.sum(0) == pytest.approx(np.ones(10), abs=1e-4)
    with pytest.raises(ValueError, match="no weights named"):
        _ = model.topics


def test_failures_are_exceptions_and_progress_is_printed(city, capsys):
    with pytest.raises(ValueError, match="choose from habit"):
        poise.train(city, "habbit")
    with pytest.raises(ValueError, match="--epoch"):
        poise.train(city, epoch=3)
    with pytest.raises(RuntimeError, match="diverged"):
        poise.train(city, "mf", set={"optimiser": "sgd", "learning_rate": 1e6}, quiet=True)
    assert capsys.readouterr().err == ""
    poise.train(city, epochs=2)
    assert "epoch 2: loss" in capsys.readouterr().err


def test_another_thread_can_run_and_press_ctrl_c(city):
    threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
    with pytest.raises(KeyboardInterrupt):
        poise.train(city, "lda", set={"sweeps": 1_000_000}, epochs=1000, quiet=True)
    assert poise.train(city, "lda").card["model"] == "lda"
