"""How large a table may be once it is unpacked, since a small file can hold a huge one."""

from analysis.errors import InputError

MAX_BYTES = 500 * 10**6
_MAX_ROWS = 5 * 10**6
_MAX_CELLS = 50 * 10**6


def check_size(source: str, *, rows: int = 0, cells: int = 0, size: int = 0) -> None:
    for found, most, limit in (
        (rows, _MAX_ROWS, "5 million rows"),
        (cells, _MAX_CELLS, "50 million cells"),
        (size, MAX_BYTES, "500 MB"),
    ):
        if found > most:
            raise InputError(
                f"{source}: unpacked, this table has over {limit}, which is the limit. "
                "Save only the rows and columns that you need."
            )
