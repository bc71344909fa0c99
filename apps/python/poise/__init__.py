"""Learns from check-in logs and recommends the next place.

Data is a path, a list of paths, a pandas, Polars or Arrow table, or what `read` returned. Keywords are the flags of the
`poise` command, with underscores for dashes: `new_only=True`, `set={"dim": 64}`, `user=["7", "9"]`, `near=(40.7, -74)`.
Results are Arrow tables. Progress goes to `sys.stderr` unless `quiet=True`.
"""

import json
import os
from contextlib import ExitStack
from typing import Any

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from poise import _engine
from poise._arguments import File, Source, data_from, options_from, print_note
from poise._engine import Data, Error, InputError

__all__ = ["Data", "Error", "InputError", "Model", "load", "read", "train"]
__version__ = _engine.version

_TYPES = dict.fromkeys(("user", "time", "place", "category"), pa.string())
_TYPES |= {"rank": pa.int32(), "lat": pa.float64(), "lon": pa.float64()}


def _metrics_table(results: dict[str, Any]) -> pa.Table:
    shared = {key: results[key] for key in ("protocol", "query_time")}
    parts = (
        (results["model"], "test", "test"),
        (results["model"], "validation", "validation"),
        ("frequent", "test", "frequent"),
    )
    return pa.Table.from_pylist(
        [
            {"model": model, "part": part, "kind": kind, **metrics, **shared}
            for model, part, key in parts
            for kind, metrics in results[key].items()
        ]
    )


class Model:
    """A trained model, from `train` or `load`."""

    def __init__(self, saved: _engine.SavedModel) -> None:
        self._saved = saved

    def __repr__(self) -> str:
        return f"<poise.Model {self.card['model']}>"

    def evaluate(self, data: Source, **flags: object) -> pa.Table:
        """The metrics, with a row for each part and kind of query."""
        with ExitStack() as files:
            return _metrics_table(
                json.loads(self._saved.evaluate(data_from(data), options_from(flags, files), print_note))
            )

    def recommend(self, data: Source, top: int = 10, **flags: object) -> pa.Table:
        """The next places of each user, or of those in `user` or `queries`."""
        with ExitStack() as files:
            columns = self._saved.recommend(data_from(data), options_from({"top": top, **flags}, files), print_note)
        arrays = [pa.array(values, _TYPES.get(name) or pa.float32()) for name, values in columns]
        return pa.Table.from_arrays(arrays, [name for name, _ in columns])

    def save(self, path: File) -> None:
        self._saved.save(os.fspath(path))

    @property
    def card(self) -> dict[str, Any]:
        """How it was made: model, settings, protocol and learning curve."""
        return json.loads(self._saved.card())

    @property
    def results(self) -> dict[str, Any] | None:
        """What `poise train --json` prints; None for a loaded model."""
        return json.loads(self._saved.training_results() or "null")

    @property
    def metrics(self) -> pa.Table | None:
        """Those of training, as `evaluate` gives them; None for a loaded model."""
        return _metrics_table(results) if (results := self.results) else None

    @property
    def place_ids(self) -> list[str]:
        return self._saved.place_ids()

    @property
    def user_ids(self) -> list[str]:
        return self._saved.user_ids()

    @property
    def place_embeddings(self) -> npt.NDArray[np.float32]:
        """A row for each of `place_ids`."""
        return self._saved.place_embeddings()

    @property
    def user_embeddings(self) -> npt.NDArray[np.float32]:
        """A row for each of `user_ids`."""
        return self._saved.user_embeddings()

    @property
    def topics(self) -> npt.NDArray[np.float32]:
        """p(place | topic) of a topic model, with a row for each of `place_ids`."""
        return self._saved.topics()

    @property
    def weights(self) -> dict[str, npt.NDArray[np.float32]]:
        """Every parameter, as the model file has it."""
        return {name: self._saved.weights(name) for name in self._saved.weight_names()}


def read(data: Source, **flags: object) -> Data:
    """Reads and cleans check-ins once, for any number of later calls."""
    with ExitStack() as files:
        return data_from(data).read(options_from(flags, files), print_note)


def train(data: Source, model: str | None = None, **flags: object) -> Model:
    """Trains and tests a model. With `out` it is saved too, and can be resumed."""
    with ExitStack() as files:
        return Model(
            _engine.SavedModel.train(data_from(data), options_from({"model": model, **flags}, files), print_note)
        )


def load(path: File) -> Model:
    return Model(_engine.SavedModel.load(os.fspath(path)))
