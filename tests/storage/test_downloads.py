import gzip
import hashlib
import random
import time
from concurrent.futures import ThreadPoolExecutor
from threading import Event

import pytest

from storage import transfer
from storage.addresses import credentials, redact
from storage.downloads import Download, Downloader
from storage.errors import UserError
from storage.workspace import Workspace
from tests.support import serving

BODY, OTHER = (random.Random(seed).randbytes(300_000) for seed in (1, 2))
THIRD = len(BODY) // 3


@pytest.fixture(autouse=True)
def _short_waits(monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_WAIT_SECONDS", 0.001)


@pytest.fixture
def fetch(tmp_path):
    def fetch(url, checksum=None, **options):
        return Downloader(Workspace(tmp_path / "home"), **options).fetch(Download(url, checksum)).path.read_bytes()

    return fetch


def send(request, body, tag='"a"', limit=None, ranges=True, if_range=True):
    """Answer as a file server does, but stop after `limit` bytes."""
    asked = request.headers["Range"]
    if asked and ranges and (not if_range or request.headers["If-Range"] == tag):
        start = int(asked.removeprefix("bytes=").rstrip("-"))
        span = f"bytes {start}-{len(body) - 1}/{len(body)}"
        request.reply(206, body[start:][:limit], len(body) - start, ETag=tag, Content_Range=span)
    else:
        request.reply(200, body[:limit], len(body), ETag=tag)


def test_a_file_is_fetched_once_with_a_descriptive_agent(fetch):
    with serving(lambda request: send(request, BODY)) as (url, requests):
        assert (
            fetch(f"{url}/f", hashlib.sha256(BODY).hexdigest())
            == fetch(f"{url}/f", hashlib.sha256(BODY).hexdigest())
            == BODY
        )
    assert [request.headers["User-Agent"].split("/")[0] for request in requests] == ["paradise-flows"]


def test_dropped_connections_resume_for_as_long_as_they_advance(fetch):
    with serving(lambda request: send(request, BODY, limit=20_000)) as (url, requests):
        assert fetch(f"{url}/f") == BODY
    assert [request.headers["Range"] for request in requests] == [None] + [
        f"bytes={n}-" for n in range(20_000, 300_000, 20_000)
    ]


def test_a_later_run_continues_a_failed_one(fetch):
    def answer(request):
        failing = 1 < request.number <= transfer.MAX_FAILURES
        request.reply(503) if failing else send(request, BODY, limit=THIRD if request.number == 1 else None)

    with serving(answer) as (url, requests):
        with pytest.raises(UserError, match="503"):
            fetch(f"{url}/f")
        assert fetch(f"{url}/f") == BODY
    assert requests[-1].headers["Range"] == f"bytes={THIRD}-"


@pytest.mark.parametrize("server", [{}, {"ranges": False}, {"if_range": False}])
@pytest.mark.parametrize("tags", [('"a"', '"b"'), (False, False), ('W/"a"', 'W/"a"')])
def test_a_file_swapped_midway_is_never_spliced(fetch, server, tags):
    def answer(request):
        send(request, BODY, tags[0], THIRD) if request.number == 1 else send(request, OTHER, tags[1], **server)

    with serving(answer) as (url, _):
        assert fetch(f"{url}/f") == OTHER


def test_a_server_that_never_finishes_gives_an_error(fetch):
    with serving(lambda request: send(request, BODY, limit=THIRD, ranges=False)) as (url, requests):
        with pytest.raises(UserError, match="Could not download"):
            fetch(f"{url}/f")
        assert len(requests) == transfer.MAX_FAILURES


@pytest.mark.parametrize(
    ("status", "header"), [(429, {"Retry_After": 1}), (503, {"Retry_After": 1}), (429, {"RateLimit": '"api";r=0;t=1'})]
)
def test_the_servers_wait_is_honoured(fetch, status, header):
    times = []

    def answer(request):
        times.append(time.monotonic())
        request.reply(status, **header) if request.number == 1 else send(request, BODY)

    with serving(answer) as (url, _):
        assert fetch(f"{url}/f") == BODY
    assert times[1] - times[0] >= 1


@pytest.mark.parametrize(
    ("status", "body", "checksum", "message"),
    [
        (200, b"<html>We have closed</html>", None, "HTML page"),
        (200, b"\n<!DOCTYPE html><title>Log in</title>", None, "HTML page"),
        (200, b"data", "0" * 64, "checksum"),
        (401, b"", None, "refused access"),
        (200, b"", None, "empty file"),
        (404, b"", None, "404"),
    ],
)
def test_a_bad_answer_names_the_address_and_is_not_kept(fetch, tmp_path, status, body, checksum, message):
    with (
        serving(lambda request: request.reply(status, body)) as (url, _),
        pytest.raises(UserError, match=message) as raised,
    ):
        fetch(f"{url}/corpus.gz", checksum)
    assert f"{url}/corpus.gz" in str(raised.value)
    assert not list(tmp_path.rglob("content")) + list(tmp_path.glob("home/outputs/*/*"))


@pytest.mark.parametrize(("name", "expected"), [("f.txt", b"text"), ("f.txt.gz", gzip.compress(b"text", mtime=0))])
def test_content_encoding_is_undone_only_where_it_is_not_the_file(fetch, name, expected):
    with serving(lambda request: request.reply(200, gzip.compress(b"text", mtime=0), Content_Encoding="gzip")) as (
        url,
        _,
    ):
        assert fetch(f"{url}/{name}") == expected


def test_credentials_are_sent_but_never_recorded(fetch, tmp_path, monkeypatch):
    monkeypatch.setenv("CORPUS_KEY", "s3cret")
    with serving(lambda request: request.reply(200 if "good" in request.path else 403, b"data")) as (url, requests):
        secret = url.replace("//", "//me:s3cret@") + "/{}?a=${{CORPUS_KEY}}&b=s3cret"
        fetch(secret.format("good"))
        with pytest.raises(UserError) as raised:
            fetch(secret.format("bad"))
    assert requests[0].path == "/good?a=s3cret&b=s3cret"
    assert requests[0].headers["Authorization"].startswith("Basic")
    stored = [f"{path} {path.read_text()}" for path in tmp_path.rglob("*") if path.is_file()]
    assert "s3cret" not in str([raised.value, stored])


def test_the_hugging_face_token_goes_only_to_hugging_face(monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_abc")
    assert credentials("https://huggingface.co/datasets/x") == {"Authorization": "Bearer hf_abc"}
    for url in (
        "http://huggingface.co/x",
        "https://huggingface.co.example/x",
        "https://mirror.example/huggingface.co/x",
    ):
        assert credentials(url) == {}


def test_a_mirror_is_tried_first_and_works_offline(fetch, tmp_path):
    (tmp_path / "mirror/data.example").mkdir(parents=True)
    (tmp_path / "mirror/data.example/a b").write_bytes(b"folder")
    assert fetch("https://data.example/a%20b", mirror=str(tmp_path / "mirror"), offline=True) == b"folder"
    with serving(lambda request: request.reply(404 if "lost" in request.path else 200, request.path.encode())) as (
        url,
        _,
    ):
        assert fetch("https://data.example/c", mirror=f"{url}/m/", offline=True) == b"/m/data.example/c"
        assert fetch(f"{url}/d", mirror=f"{url}/lost") == b"/d"
        with pytest.raises(UserError, match="--offline"):
            fetch(f"{url}/e", mirror=f"{url}/lost", offline=True)


def test_no_host_gets_more_than_its_share_of_connections(tmp_path):
    active, peaks = [], []

    def answer(request):
        active.append(request)
        time.sleep(0.1)
        peaks.append(len(active))
        active.remove(request)
        request.reply(200, b"data")

    with serving(answer) as (url, _), ThreadPoolExecutor(6) as pool:
        list(pool.map(Downloader(Workspace(tmp_path)).fetch, [Download(f"{url}/{n}") for n in range(6)]))
    assert max(peaks) == transfer.CONNECTIONS_PER_HOST


def test_a_mirror_is_told_no_secret(fetch, monkeypatch):
    monkeypatch.setenv("CORPUS_KEY", "s3cret")
    with serving(lambda request: request.reply(404)) as (url, requests):
        for address in ("https://me:s3cret@data.example/${CORPUS_KEY}/a", "https://data.example/a?key=s3cret"):
            with pytest.raises(UserError, match="--offline"):
                fetch(address, mirror=url, offline=True)
    assert [(request.path, request.headers["Authorization"]) for request in requests] == [
        ("/data.example/$%7BCORPUS_KEY%7D/a", None)
    ]


def test_a_stalled_download_can_be_stopped(fetch):
    stop, released = Event(), Event()
    with serving(lambda request: (stop.set(), released.wait(60))) as (url, _):
        with pytest.raises(UserError, match="stopped"):
            fetch(f"{url}/f", stop=stop)
        released.set()


@pytest.mark.parametrize("fault", ["gzip", "length", "weak"])
def test_a_cut_or_swap_that_no_length_shows_is_still_noticed(fetch, fault):
    date = {"Last_Modified": "Mon, 01 Jan 2024 00:00:00 GMT"}

    def answer(request):
        if request.number > 2 or (fault == "weak" and request.number == 2):
            assert fault != "weak" or not request.headers["Range"]
            request.reply(200, OTHER, ETag='W/"b"', **date)
        elif fault == "gzip":
            request.reply(200, gzip.compress(BODY)[:THIRD], False, Content_Encoding="gzip")
        else:
            request.reply(
                200, BODY[:THIRD], request.number == 1 and len(BODY), ETag='W/"a"' if fault == "weak" else '"a"', **date
            )

    with serving(answer) as (url, _):
        assert fetch(f"{url}/f") == OTHER


def test_a_password_with_a_slash_is_hidden_too():
    assert redact("https://me:abc/s3cret@data.example/a") == "https://data.example/a"
    assert redact("https://data.example:8080/@v1/a") == "https://data.example:8080/@v1/a"


def test_a_verified_download_is_never_discarded(tmp_path):
    downloader = Downloader(Workspace(tmp_path))
    with serving(lambda request: request.reply(200, b"data")) as (url, _):
        files = [
            downloader.fetch(Download(f"{url}/f", checksum)) for checksum in (hashlib.md5(b"data").hexdigest(), None)
        ]
    for file in files:
        downloader.discard(file.path)
    assert [file.path.exists() for file in files] == [True, False]
