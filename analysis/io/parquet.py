"""Run tables as Parquet, whose columns have one type each."""

import json
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from analysis.errors import InputError
from analysis.io.limits import check_size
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
        _check_size(content, source)
        arrow = pq.ParquetFile(pa.BufferReader(content)).read()
        arrow.validate(full=True)
        table: pd.DataFrame = arrow.to_pandas()
        for name in json.loads((arrow.schema.metadata or {}).get(_JSON_COLUMNS, "[]")):
            if name in table:
                cells = arrow[name].to_pylist()
                values = [None if cell is None else json.loads(cell) for cell in cells]
                table[name] = pd.Series(values, index=table.index, dtype=object)
    except InputError:
        raise
    except Exception:  # Arrow passes on whatever damage to pandas' metadata raises
        raise InputError(
            f"{source}: this Parquet file is cut off or damaged. Export or copy it again."
        ) from None
    return table


def _check_size(content: bytes, source: str) -> None:
    metadata = pq.read_metadata(pa.BufferReader(content))
    groups = [metadata.row_group(at) for at in range(metadata.num_row_groups)]
    chunks = [group.column(at) for group in groups for at in range(group.num_columns)]
    check_size(
        source,
        rows=metadata.num_rows,
        cells=sum(chunk.num_values for chunk in chunks),
        size=sum(chunk.total_uncompressed_size for chunk in chunks),
    )
    # A text that many rows share is stored once, so the metadata does not show what it takes.
    texts = list({c.path_in_schema for c in chunks if c.physical_type == "BYTE_ARRAY"})
    file = pq.ParquetFile(pa.BufferReader(content), read_dictionary=texts)
    parts = (file.read_row_group(at, texts) for at in range(len(groups)))
    size = sum(_expanded(array) for part in parts for column in part for array in column.chunks)
    check_size(source, size=size)


def _expanded(array: pa.Array) -> int:
    """Its bytes, with every text written out."""
    if pa.types.is_dictionary(array.type):
        return pc.sum(pc.binary_length(array.dictionary).take(array.indices)).as_py() or 0
    if pa.types.is_struct(array.type):
        return sum(map(_expanded, array.flatten()))
    return _expanded(array.values) if pa.types.is_nested(array.type) else int(array.nbytes)
