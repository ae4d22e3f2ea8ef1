import functools
import hashlib
import http.server
import threading
from dataclasses import replace

import pytest

from sweep.config import registry
from sweep.study import Dataset, Datasets

CONTENT = b"a small data set"


@pytest.fixture
def served(lab, monkeypatch):
    """The file behind the data set `toy`, on a local server."""
    file = lab.write("site/toy.bin", CONTENT.decode())
    handler = functools.partial(http.server.SimpleHTTPRequestHandler, directory=file.parent)
    with http.server.HTTPServer(("127.0.0.1", 0), handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        url = f"http://127.0.0.1:{server.server_port}/toy.bin"
        toy = Dataset("toy", "toy.bin", url, hashlib.sha256(CONTENT).hexdigest())
        monkeypatch.setattr(registry, "datasets", lambda: {"toy": toy})
        monkeypatch.setenv("SWEEP_DATA", str(lab.folder / "data"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        yield file
        server.shutdown()


def test_a_bad_copy_is_replaced_and_a_good_one_needs_no_server(lab, served):
    copy = lab.write("data/toy.bin", "truncat")
    assert lab.call("data", "fetch", "toy").stdout == f"{copy}\n"
    assert copy.read_bytes() == CONTENT
    served.unlink()
    assert lab.call("data", "fetch", "toy").exit_code == 0


def test_a_download_with_a_bad_checksum_is_not_kept(lab, served):
    served.write_text("something else")
    assert "wrong checksum" in lab.refusal("data", "fetch", "toy")
    assert not list((lab.folder / "data").iterdir())


def test_a_missing_file_says_where_to_put_a_copy(lab, served):
    served.unlink()
    message = lab.refusal("data", "fetch", "toy")
    assert "HTTP 404" in message
    assert str(lab.folder / "data" / "toy.bin") in message


def test_several_files_land_in_their_folder_and_a_second_try_gets_only_the_rest(
    lab, served, monkeypatch
):
    toy = registry.datasets()["toy"]
    files = [replace(toy, filename=f"set/{name}", url=f"{toy.url}.{name}") for name in "ab"]
    both = Datasets("toy", tuple(files), "By us.")
    monkeypatch.setattr(registry, "datasets", lambda: {"toy": both})
    served.rename(f"{served}.a")
    assert "toy.bin.b: HTTP 404" in lab.refusal("data", "fetch", "toy")
    served.with_name("toy.bin.a").rename(f"{served}.b")
    result = lab.call("data", "fetch", "toy")
    copies = [lab.folder / "data" / "set" / name for name in "ab"]
    assert result.stdout.splitlines() == [str(copy) for copy in copies]
    assert [copy.read_bytes() for copy in copies] == [CONTENT, CONTENT]
    assert "By us." in result.stderr


def test_a_misspelt_data_set_suggests_the_nearest(lab):
    assert "Did you mean `protoroles`?" in lab.refusal("data", "fetch", "proto-roles")
