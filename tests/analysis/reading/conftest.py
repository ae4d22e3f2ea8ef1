import pytest

from analysis import read_table


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("tables")


@pytest.fixture(scope="module")
def read(folder):
    def from_text(text, encoding="utf-8"):
        (folder / "runs.csv").write_bytes(text.encode(encoding))
        return read_table(folder / "runs.csv")

    return from_text
