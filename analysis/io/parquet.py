"""Run tables as Parquet, whose columns have one type each."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from analysis.errors import InputError
from analysis.io.values import plain

_MAGIC = b"PAR1"
# Lists the columns of mixed or nested values, which are stored as JSON text.
_JSON_COLUMNS = b"sweeplab.json_columns.v1"


def is_parquet(content: bytes) -> bool:
    """A text's first column may be called PAR1, and a Parquet file may be cut off."""
    return content.startswith(_MAGIC) and (content.endswith(_MAGIC) or b"\0" in content[:4096])


def to_parquet(table: pd.DataFrame) -> bytes:
    columns: dict[str, Any] = {}
    as_json = []
    for name, column in table.reset_index(drop=True).items():
        columns[str(name)] = column
        if column.dtype == object:
            values = [plain(value) for value in column]
            if not all(isinstance(value, str | None) for value in values):
                as_json.append(str(name))
                values = [None if value is None else json.dumps(value) for value in values]
            columns[str(name)] = pd.Series(values, dtype="str")
    arrow = pa.Table.from_pandas(pd.DataFrame(columns), preserve_index=False)
    metadata = {**arrow.schema.metadata, _JSON_COLUMNS: json.dumps(as_json)}
    sink = pa.BufferOutputStream()
    pq.write_table(arrow.replace_schema_metadata(metadata), sink)
    return bytes(sink.getvalue())


def from_parquet(content: bytes, source: str) -> pd.DataFrame:
    try:
        arrow = pq.ParquetFile(pa.BufferReader(content)).read()
        arrow.validate(full=True)
        table: pd.DataFrame = arrow.to_pandas()
        for name in json.loads((arrow.schema.metadata or {}).get(_JSON_COLUMNS, "[]")):
            if name in table:
                cells = arrow[name].to_pylist()
                values = [None if cell is None else json.loads(cell) for cell in cells]
                table[name] = pd.Series(values, index=table.index, dtype=object)
    except Exception:  # Arrow passes on whatever damage to pandas' metadata raises
        raise InputError(
            f"{source}: this Parquet file is cut off or damaged. Export or copy it again."
        ) from None
    return table
