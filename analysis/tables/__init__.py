"""Tables of runs as files: CSV and TSV as people save them, Parquet and workbooks."""

from analysis.tables.reading import file_and_sheet, read_table, read_table_file
from analysis.tables.writing import to_csv, write_table

__all__ = ["file_and_sheet", "read_table", "read_table_file", "to_csv", "write_table"]
