"""Running recipes in the test's own process, without Prefect, and servers on loopback."""

import json
import os
import subprocess
import sys
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pyarrow as pa
import pytest
from typer.testing import CliRunner

from benchmarks.direct import run_recipe
from benchmarks.setup import TINY
from corpora.shards import read_arrow
from flows.cli import app
from training.fairseq import environment

ROOT = Path(__file__).parent.parent
SHARED = Path(os.environ.get("PARADISE_SHARED", ROOT.parent / "shared"))
DATA = SHARED / "data"
LID = SHARED / "mirror/dl.fbaipublicfiles.com/fasttext/supervised-models/lid.176.ftz"
needs_shared = pytest.mark.skipif(not DATA.is_dir(), reason="no real data: set PARADISE_SHARED")
needs_fairseq = pytest.mark.skipif(not environment.is_installed(), reason="run `make fairseq`")

NTREX = dict(
    pair.split(":")
    for pair in """ar:arb bg:bul de:deu el:ell en:eng es:spa eu:eus fr:fra hi:hin ja:jpn ne:nep ro:ron ru:rus si:sin
    sw:swa th:tha tr:tur ur:urd vi:vie zh:zho-CN""".split()
)
QUICK = TINY


def ntrex(language):
    return DATA / f"parallel/ntrex/newstest2019-{'src' if language == 'en' else 'ref'}.{NTREX[language]}.txt.xz"


class Project:
    """A user's folder. Language id is off unless a test asks for it."""

    def __init__(self, folder):
        self.folder, self.home = folder, folder / "home"

    def write(self, name, content):
        if isinstance(content, list):
            content = "".join(f"{line}\n" for line in content)
        (path := self.folder / name).parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return str(path)

    def recipe(self, sources, **keys):
        named = [source.get("languages") or [source["language"]] for source in [*sources, *keys.get("tasks", [])]]
        languages = sorted({language for languages in named for language in languages})
        recipe = {"name": "mine", "languages": languages, "sources": sources, "filters": {"language_id": None}, **keys}
        return self.write("recipe.yaml", json.dumps(recipe, default=str, ensure_ascii=False))

    def prepare(self, sources, until="shards", options=None, **keys):
        return run_recipe(self.recipe(sources, **keys), self.home, until, **options or {})

    def one(self, source, **keys):
        return self.prepare([source], **keys)["sources"][0]


def mono(path, language="en", **keys):
    return {"kind": "mono", "language": language, "path": path, **keys}


def bitext(path, languages=("en", "de"), **keys):
    return {"kind": "bitext", "languages": list(languages), "path": path, **keys}


def dictionary(path, languages=("en", "de"), **keys):
    return {**bitext(path, languages, **keys), "kind": "dictionary"}


def rows(source):
    """A source's kept rows: strings, or tuples where there are several columns."""
    if not source["shards"]:
        return []
    table = pa.concat_tables(read_arrow(Path(path)) for path in source["shards"])
    found = list(zip(*table.to_pydict().values(), strict=True))
    return [row[0] for row in found] if table.num_columns == 1 else found


def paradise(*arguments, check=True, timeout=600, **options):
    done = subprocess.run(
        [sys.executable, "-P", "-m", "flows", *map(str, arguments)],
        capture_output=True,
        text=True,
        timeout=timeout,
        **options,
    )
    assert not check or done.returncode == 0, done.stderr
    return done


def command(*arguments, status=0):
    """In this process, with --json."""
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], catch_exceptions=False)
    assert done.exit_code == status, done.output
    return json.loads(done.stdout)


@contextmanager
def serving(answer):
    """`answer(handler)` serves each request. Yields the address and the list of requests."""
    requests = []

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            requests.append(self)
            self.number = len(requests)
            answer(self)

        do_HEAD = do_GET

        def reply(self, status, body=b"", length=None, **headers):
            self.send_response(status)
            for name, value in {"Content_Length": len(body) if length is None else length, **headers}.items():
                if value is not False:
                    self.send_header(name.replace("_", "-"), str(value))
            self.end_headers()
            if self.command != "HEAD":
                self.wfile.write(body)

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}", requests
        finally:
            server.shutdown()
