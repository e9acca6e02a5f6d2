"""The playground, built from this checkout, served from a subfolder, and opened in Chromium."""

import shutil
import subprocess
import sys
import threading
from contextlib import contextmanager
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest

from tests.browsers import start_browser
from tests.conftest import ROOT
from tests.playground.visitor import FOLDER, Visitor


class Handler(SimpleHTTPRequestHandler):
    """Python's plain file server. It notes each path, and gives `replaced` ones other bytes."""

    def do_GET(self):
        self.server.asked.append(self.path)
        body = next((b for part, b in self.server.replaced.items() if part in self.path), True)
        if body is True:
            super().do_GET()
        elif body is None:
            self.send_error(404)
        else:
            self.send_response(200)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@contextmanager
def serving(folder):
    with ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)) as server:
        server.folder, server.asked, server.replaced = folder, [], {}
        server.url = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture(scope="session")
def chromium(unavailable):
    with start_browser("chromium", unavailable) as browser:
        yield browser


@pytest.fixture(scope="session")
def server(chromium, unavailable, tmp_path_factory):
    if not (shutil.which("node") and (ROOT / "build/browser/node_modules/esbuild").is_dir()):
        unavailable("Node, Pyodide or the editor is missing: make build/browser/.fetched")
    site = tmp_path_factory.mktemp("site")
    subprocess.run([sys.executable, ROOT / "docs/playground/build.py", site / FOLDER], check=True)
    with serving(site) as server:
        yield server


@pytest.fixture
def other_server(tmp_path):
    with serving(tmp_path) as server:
        yield server


@pytest.fixture
def visitor(chromium, server, tmp_path):
    """A first-time visitor, who has not opened the page yet."""
    visitor = Visitor(chromium, server, tmp_path / "downloads")
    visitor.start_afresh()
    yield visitor
    server.replaced.clear()


@pytest.fixture
def page(chromium, server, tmp_path):
    """The program's view. Tests share one visit, since Python takes seconds to load."""
    visitor = Visitor(chromium, server, tmp_path / "downloads")
    if chromium.current_url != f"{visitor.url}#shared":
        visitor.start_afresh()
        visitor.open("#shared")
    return visitor
