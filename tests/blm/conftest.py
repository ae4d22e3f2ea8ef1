import pytest
from typer.testing import CliRunner

from blm.generation.generator import generate
from blm.matrices import distinct_sentences
from blm.matrix_file import read_released
from blm.released import BLM_AGR
from sweep.cli import app
from tests.blm.tiny import save_tiny_bert
from tests.conftest import lacking


@pytest.fixture(scope="session")
def released():
    """The 2,304 matrices of BLM-AgrF type I."""
    if not all(file.path.exists() for file in BLM_AGR.files):
        lacking("the released matrices: run `sweep data fetch blm-agr`, or set SWEEP_DATA")
    return read_released()


@pytest.fixture(scope="session")
def french():
    """The basic matrices of the bundled French lexicon."""
    return generate("french")


@pytest.fixture
def blm_command(tmp_path, monkeypatch):
    """Runs `sweep blm ...` in this process and an empty folder, and checks its exit code."""
    monkeypatch.chdir(tmp_path)

    def call(*arguments, code=0):
        result = CliRunner().invoke(app, ["blm", *map(str, arguments)], catch_exceptions=False)
        assert result.exit_code == code, result.output
        return result

    return call


@pytest.fixture(autouse=True)
def _private_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("SWEEP_CACHE", str(tmp_path / "cache"))


@pytest.fixture(scope="session")
def tiny_encoder(tmp_path_factory, french):
    """The folder of an untrained BERT that knows the words of the French lexicon."""
    return str(save_tiny_bert(tmp_path_factory.mktemp("bert"), distinct_sentences(french)))
