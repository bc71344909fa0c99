"""Python's values as the engine takes them."""

import os
import sys
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack
from datetime import date
from pathlib import Path
from typing import Any, Protocol, TypeAlias

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

from poise._engine import Data, InputError


class Table(Protocol):
    """A pandas, Polars or Arrow table."""

    def __arrow_c_stream__(self, requested_schema: object = None) -> object: ...


File: TypeAlias = str | os.PathLike[str]
Source: TypeAlias = File | list[File] | Table | Data
TABLE_KEYWORDS = ("validation", "test", "places", "queries", "candidates")


def table_in(value: object) -> Table | None:
    if isinstance(value, str | os.PathLike) and Path(value).suffix == ".parquet":
        value = pyarrow.parquet.read_table(value)
    return value if hasattr(value, "__arrow_c_stream__") else None  # type: ignore[return-value]


def data_from(source: Source) -> Data:
    if isinstance(source, Data):
        return source
    if (table := table_in(source)) is not None:
        return Data.from_arrow(table.__arrow_c_stream__())
    return Data([os.fspath(path) for path in (source if isinstance(source, list | tuple) else [source])])  # type: ignore[arg-type]


def texts_of(value: object) -> Iterator[str]:
    if isinstance(value, Mapping):
        yield from (f"{key}={item}" for key, item in value.items())
    elif isinstance(value, Iterable) and not isinstance(value, str):
        yield from (text for item in value for text in texts_of(item))
    elif isinstance(value, date):
        yield value.isoformat()
    elif value is not None and value is not False:
        yield "true" if value is True else str(value)


def options_from(keywords: dict[str, Any], files: ExitStack) -> list[tuple[str, str]]:
    """A table that a flag wants as a file is written to one, which lasts as long as `files`."""
    options = []
    for name, value in keywords.items():
        table = table_in(value) if name in TABLE_KEYWORDS else None
        if name == "candidates" and table is None and isinstance(value, list | tuple | set):
            table = pa.table({"place": [str(place) for place in value]})
        if table is not None:
            texts = [files.enter_context(tempfile.NamedTemporaryFile(prefix=f"{name}-")).name]  # noqa: SIM115
            pyarrow.csv.write_csv(pa.table(table), texts[0])
        else:
            texts = list(texts_of(value))
        if name == "user" and value is not None and not texts:
            raise InputError("the list of users is empty; leave it out to answer everyone")
        joined = [",".join(texts)] if texts and name in ("near", "columns") else texts
        options += [(name.replace("_", "-"), text) for text in joined]
    return options


def print_note(line: str) -> None:
    print(line, file=sys.stderr, flush=True)
