"""Tables of runs as files: CSV and TSV as people save them, Parquet and workbooks."""

from analysis.tables.reading import file_and_sheet, read_table_file

__all__ = ["file_and_sheet", "read_table_file"]
