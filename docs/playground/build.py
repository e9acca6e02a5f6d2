"""Build the playground as a folder of static files: python docs/playground/build.py OUT

It needs Node, and what `make build/browser/.fetched` puts into build/browser.

    index.html, style.css, page/   the page, which starts at page/main.js
    worker/                        Python's side of it, which starts at worker/main.js
    catalog.py                     the examples and the course, taken from the project's files
    runtime.py, precompile.*       Pyodide, NumPy and the package, packed to start quickly
    licences.py                    the notices of what others wrote
"""

import argparse
import base64
import gzip
import hashlib
import json
import os
import re
import subprocess
import tempfile
from pathlib import Path
from string import Template

import catalog
import licences
import runtime

import tinygrad_nlp as torch
from tinygrad_nlp import explain

HERE = Path(__file__).resolve().parent
FETCHED = HERE.parents[1] / "build" / "browser"


def build(out: Path) -> None:
    """Write the playground into `out`. No other file there is touched."""
    (out / "runtime").mkdir(parents=True, exist_ok=True)
    for old in out.glob("runtime/*.bin"):
        old.unlink()
    with tempfile.TemporaryDirectory() as name:
        scratch = Path(name)
        worker, in_worker = bundle("worker/main.js", scratch, "--format=esm")
        files = runtime.files(FETCHED, scratch) | {"worker.js": worker}
        contents = {
            "examples": catalog.examples(),
            "parts": catalog.parts(),
            "downloads": [write_download(out, name, data) for name, data in files.items()],
        }
        listing = scratch / "catalog.json"
        listing.write_text(json.dumps(contents))
        script, in_page = bundle("page/main.js", scratch, f"--alias:catalog={listing}")
    style = (HERE / "style.css").read_bytes()
    page = Template((HERE / "index.html").read_text("utf-8")).substitute(
        version=fingerprint(script + style), stepper_hash=hash_of_stepper()
    )
    (out / "page.js").write_bytes(script)
    (out / "style.css").write_bytes(style)
    (out / "index.html").write_text(page, "utf-8")
    (out / "licences.txt").write_text(licences.notices(FETCHED, in_worker | in_page), "utf-8")


def bundle(entry: str, scratch: Path, *options: str) -> tuple[bytes, set[str]]:
    """A module with all that it imports, and the names of the npm packages among that."""
    modules, report = FETCHED / "node_modules", scratch / "bundle.json"
    command = [str(modules / ".bin" / "esbuild"), str(HERE / entry), "--bundle", "--minify"]
    command += ["--external:node:*", "--external:ws"]  # Pyodide imports these only under Node
    command += ["--log-level=error", f"--metafile={report}", f"--outfile={scratch / 'bundle.js'}"]
    subprocess.run([*command, *options], env=os.environ | {"NODE_PATH": str(modules)}, check=True)
    inputs = "\n".join(json.loads(report.read_text())["inputs"])
    packages = re.findall(r"node_modules/((?:@[^/]+/)?[^/]+)", inputs)
    return (scratch / "bundle.js").read_bytes(), set(packages)


def write_download(out: Path, name: str, data: bytes) -> dict[str, object]:
    """The page unpacks the file itself, so it is small on a host that compresses nothing.

    It is not named .gz, since some hosts tell the browser to unpack those.
    """
    path = f"runtime/{name}.{fingerprint(data)}.bin"
    size = (out / path).write_bytes(gzip.compress(data, compresslevel=6, mtime=0))
    return {"name": name, "path": path, "size": size}


def fingerprint(data: bytes) -> str:
    """For a file's address, so that a browser's cache never mixes two builds."""
    return hashlib.sha256(data).hexdigest()[:10]


def hash_of_stepper() -> str:
    """The page's security policy allows one inline script: the one that every stepper has."""
    html = explain.page(torch.ones(1, requires_grad=True).sum()).html
    (script,) = re.findall(r"<script>(.*?)</script>", html, re.DOTALL)
    return base64.b64encode(hashlib.sha256(script.encode()).digest()).decode()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Build the playground.")
    parser.add_argument("out", type=Path, metavar="OUT", help="the folder to write")
    folder = parser.parse_args().out
    if not (FETCHED / "node_modules" / "esbuild").is_dir():
        raise SystemExit("Pyodide and the editor are missing. Run: make build/browser/.fetched")
    build(folder)
    print(f"Built the playground in {folder}")
