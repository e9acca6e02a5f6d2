"""A stand-in for the Hugging Face Hub on loopback, with as much of its API as the clients use.

It serves the folders in `root`, as owner/name. A name that is a status code answers with that code.
With `api` set to a status code or to "silent", only the API misbehaves, and files are still served.
"""

import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, unquote, urlsplit

ROUTE = re.compile(
    r"(?:/api)?(?:/datasets|/models)?/(?P<repo>gpt2|[^/]+/[^/]+)"
    r"(?:/(?P<action>[\w-]+)/[^/]+/?(?P<path>.*))?"
)
COMMIT = "c0ffee" * 6 + "c0de"
# The clients read their address when they are imported, so each test needs a process of its own.
# Their retries would wait for minutes, and the Parquet export is asked for at another host.
COMMAND = """
import sys, time, datasets
from tinygrad_nlp.cli import main
from tinygrad_nlp.hub import files
files.SECONDS_TO_WAIT = 3
datasets.config.USE_PARQUET_EXPORT, time.sleep = False, lambda seconds: None
main(sys.argv[1:])
"""


class Hub(ThreadingHTTPServer):
    def __init__(self, root):
        super().__init__(("127.0.0.1", 0), Request)
        self.root, self.url = root, f"http://127.0.0.1:{self.server_port}"
        self.api, self.closed = None, threading.Event()

    def server_close(self):
        self.closed.set()
        super().server_close()


class Request(BaseHTTPRequestHandler):
    def do_GET(self):
        url = urlsplit(self.path)
        posted = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        if self.server.api and url.path.startswith("/api/"):
            is_silent = self.server.api == "silent"
            return self.server.closed.wait() if is_silent else self.refuse(self.server.api, "")
        if not (route := ROUTE.fullmatch(unquote(url.path))):
            return self.refuse(404, "")
        self.repo, name = self.server.root / route["repo"], route["repo"].partition("/")[2]
        if name.isdigit():
            return self.refuse(int(name), "")
        if not self.repo.is_dir():
            return self.refuse(401, "RepoNotFound")
        if route["action"] in (None, "revision"):
            files = [{"rfilename": self.describe(file)["path"]} for file in self.repo.rglob("*.*")]
            return self.send(200, {"id": route["repo"], "sha": COMMIT, "siblings": files})
        if route["action"] == "paths-info":
            paths = (self.repo / path for path in parse_qs(posted)["paths"])
            return self.send(200, [self.describe(path) for path in paths if path.exists()])
        if name == "gated" and route["action"] == "resolve" and route["path"] != "README.md":
            return self.refuse(401, "GatedRepo")
        if not (target := self.repo / route["path"]).exists():
            return self.refuse(404, "EntryNotFound")
        if route["action"] == "tree":
            entries = target.glob("**/*" if "recursive=true" in url.query.lower() else "*")
            return self.send(200, [self.describe(entry) for entry in sorted(entries)])
        return self.send_file(target.read_bytes())

    do_HEAD = do_POST = do_GET

    def describe(self, entry):
        return {
            "type": "file" if entry.is_file() else "directory",
            "path": entry.relative_to(self.repo).as_posix(),
            "oid": COMMIT,
            "size": entry.stat().st_size,
        }

    def send_file(self, content):
        headers = {"ETag": f'"{hashlib.sha1(content).hexdigest()}"'}
        if span := re.fullmatch(r"bytes=(\d+)-(\d+)", self.headers.get("Range", "")):
            return self.send(206, content[int(span[1]) : int(span[2]) + 1], headers)
        return self.send(200, content, headers)

    def refuse(self, status, code):
        self.send(status, {"error": code or "refused"}, {"X-Error-Code": code})

    def send(self, status, body, headers=()):
        body = body if isinstance(body, bytes) else json.dumps(body).encode()
        self.send_response(status)
        for name, value in dict(headers, **{"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def log_message(self, *args):
        pass
