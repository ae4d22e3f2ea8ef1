import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from sweep.study import InputError


class WrongHost(BaseHTTPRequestHandler):
    def do_POST(self):
        from mlflow.server.security_utils import INVALID_HOST_MSG

        self.send_response(403)
        self.end_headers()
        self.wfile.write(INVALID_HOST_MSG.encode())


@pytest.mark.parametrize(
    ("token", "said"),
    [("s3cret\r", "line break"), ("s3cret…", "cannot carry"), ("s3cret", "--allowed-hosts")],
)
def test_a_malformed_token_or_an_unlisted_host_is_refused_as_such(monkeypatch, token, said):
    from sweep.tracking import client, location
    from sweep.tracking.client import MlflowException, answers

    with HTTPServer(("127.0.0.1", 0), WrongHost) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://127.0.0.1:{server.server_port}")
        monkeypatch.setenv("MLFLOW_TRACKING_TOKEN", token)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        with pytest.raises(InputError, match=said) as refusal:
            answers()
        with pytest.raises(MlflowException) as failure:
            client.connect().search_experiments()
        server.shutdown()
    assert "s3cret" not in str(refusal.value) + location.describe(failure.value)
