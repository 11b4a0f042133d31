"""scripts/fetch-data, against a server on loopback."""

import hashlib
import json
import os
import subprocess
import sys
import threading
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler
from pathlib import Path

import pytest
from support import shared_file

SCRIPTS = Path(__file__).resolve().parents[2] / "scripts"
PUBLISHED = {"a.edf": b"first", "b.edf": b"second"}


@pytest.fixture
def fetch(tmp_path):
    served = tmp_path / "served"
    served.mkdir()
    for name, content in PUBLISHED.items():
        (served / name).write_bytes(content)
    server = HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=served))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()
    files = {f"runs/{n}": [n, hashlib.sha256(c).hexdigest()] for n, c in PUBLISHED.items()}
    source = {"credit": "a lab", "url": f"http://127.0.0.1:{server.server_port}/", "files": files}
    (tmp_path / "list.json").write_text(json.dumps([source]))
    command = [sys.executable, SCRIPTS / "fetch-data", "--list", tmp_path / "list.json"]
    env = os.environ | {"CUDAICA_SHARED": str(tmp_path / "my shared"), "no_proxy": "*"}
    yield partial(subprocess.run, command, env=env, capture_output=True, text=True, check=False)
    server.shutdown()
    server.server_close()


def fetched(tmp_path):
    return {path.name: path.read_bytes() for path in (tmp_path / "my shared/data/runs").iterdir()}


def test_files_come_once_and_with_their_credit(fetch, tmp_path):
    first, second = fetch(), fetch()
    assert (first.returncode, second.returncode) == (0, 0)
    assert fetched(tmp_path) == PUBLISHED
    assert "Credit: a lab" in first.stdout
    assert (first.stdout.count("Fetching"), second.stdout.count("Fetching")) == (2, 0)


@pytest.mark.parametrize(
    ("spoil", "cause"), [(Path.unlink, "404"), (lambda path: path.write_text("x"), "checksum")]
)
def test_a_bad_download_is_named_and_not_kept(fetch, tmp_path, spoil, cause):
    spoil(tmp_path / "served/a.edf")
    done = fetch()
    assert done.returncode == 1
    assert "a.edf" in done.stderr and cause in done.stderr
    assert fetched(tmp_path) == {"b.edf": b"second"}


def test_somebody_elses_file_is_not_replaced(fetch, tmp_path):
    fetch()
    (tmp_path / "my shared/data/runs/a.edf").write_bytes(b"mine")
    assert fetch().returncode == 1
    assert fetched(tmp_path)["a.edf"] == b"mine"


def test_the_list_has_the_checksums_of_the_files_that_tests_read():
    for source in json.loads((SCRIPTS / "public-data.json").read_text("utf-8")):
        for name, (_, checksum) in source["files"].items():
            assert hashlib.sha256(shared_file(f"data/{name}").read_bytes()).hexdigest() == checksum
