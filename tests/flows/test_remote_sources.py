import gzip
import json
import lzma
import random

import fsspec
import pyarrow as pa
import pytest

from storage import transfer
from storage.errors import UserError
from tests.support import mono, paradise, rows, serving

LINES = [f"line {n} {random.Random(n).randbytes(20).hex()}" for n in range(200_000)]
TEXT = "".join(f"{line}\n" for line in LINES).encode()


def remote(url, **keys):
    return {"kind": "mono", "language": "en", "url": url, **keys}


def test_a_paged_listing_is_followed_in_natural_order_and_then_kept(project):
    def answer(request):
        if request.path == "/d/":
            request.reply(200, b'<a href="part_10.txt"></a><a href="notes.md">', Link=f'<{url}/d/?page=2>; rel="next"')
        else:
            request.reply(
                200,
                b'<a href="/d/part_9.txt"><a href="part_2%20b.txt">'
                if "page" in request.path
                else request.path.encode(),
            )

    with serving(answer) as (url, _):
        source = remote(f"{url}/d/part_*.txt", max_files=2)
        assert sorted(rows(project.one(source))) == ["/d/part_2%20b.txt", "/d/part_9.txt"]
        with pytest.raises(UserError, match="matches no file"):
            project.one(remote(f"{url}/d/*.gz"))
    assert project.one(source, options={"offline": True})["rows_kept"] == 2


def test_a_mirror_folder_is_listed_unless_it_holds_the_index(project):
    project.write("mirror/data.example/d/a.txt", ["first"])
    source = remote("https://data.example/d/*.txt")
    options = {"mirror": str(project.folder / "mirror"), "offline": True}
    assert rows(project.one(source, options=options)) == ["first"]
    project.write("mirror/data.example/d.map", ["https://data.example/d/a.txt", "https://data.example/d/b.txt"])
    with pytest.raises(UserError, match=r"d/b\.txt is in neither"):
        project.one({**source, "index": "https://data.example/d.map"}, options=options)


def test_object_stores_are_read_through_fsspec(project):
    fsspec.filesystem("memory").pipe(
        {"/bucket/a.txt.gz": gzip.compress(b"one\n"), "/bucket/b.txt.gz": gzip.compress(b"two\n")}
    )
    assert sorted(rows(project.one(remote("memory://bucket/*.txt.gz")))) == ["one", "two"]
    with pytest.raises(UserError, match="does not exist"):
        project.one(remote("memory://bucket/c.txt"))


@pytest.mark.parametrize("suffix", ["", ".gz", ".xz", ".zst"])
def test_head_fetches_and_reads_only_the_start(project, suffix):
    pack = {"": bytes, ".gz": gzip.compress, ".xz": lambda data: lzma.compress(data, preset=0)}
    body = pack.get(suffix, lambda data: pa.compress(data, "zstd", asbytes=True))(TEXT)
    with serving(lambda request: request.reply(200, body)) as (url, _):
        source = project.one(remote(f"{url}/a.txt{suffix}", cap="100kB", head=True, checksum="0" * 32))
    assert sorted(rows(source)) == sorted(LINES[: source["rows_read"]])
    assert 99_900 < source["bytes"] <= 100_000
    assert next(project.home.rglob("content")).stat().st_size <= 1_200_000 < len(body) / 3


def test_a_head_that_runs_out_ends_at_a_whole_line(project):
    body = "".join(f"{line}\t{'x' * 5000}\n" for line in LINES[:1000]).encode()
    with serving(lambda request: request.reply(200, body)) as (url, _):
        source = project.one(remote(f"{url}/a.tsv", columns=[1], cap="100kB", head=True, filters="none"))
        assert set(rows(source)) == {"x" * 5000}
        source = project.one(remote(f"{url}/a.tsv", columns=[0], cap="100kB", head=True))
    assert (source["rows_read"], source["dropped"]) == (body[:1_200_000].count(b"\n"), {})


def test_half_an_archive_is_resumed_never_read(project, monkeypatch):
    monkeypatch.setattr(transfer, "FIRST_WAIT_SECONDS", 0.001)
    body = lzma.compress(TEXT[:51_000].rpartition(b"\n")[0])
    with serving(
        lambda request: request.reply(200, body[: len(body) // 2] if request.number == 1 else body, len(body))
    ) as (url, _):
        assert project.one(remote(f"{url}/a.txt.xz"))["rows_kept"] == TEXT[:51_000].count(b"\n")


def test_a_cut_that_http_cannot_see_is_fetched_again_and_a_dead_listing_spares_the_rest(project):
    body = gzip.compress(TEXT[:5000])

    def answer(request):
        cut = [seen.path for seen in requests].count("/a.txt.gz") == 1
        request.reply(200, body[:100] if cut else body, False) if request.path == "/a.txt.gz" else request.reply(404)

    with serving(answer) as (url, requests):
        sources = [
            remote(f"{url}/a.txt.gz"),
            remote(f"{url}/gone/*.txt", language="fr"),
            mono(project.write("de.txt", ["Gut."]), "de"),
        ]
        command = ["prepare", project.recipe(sources), "--home", project.home, "--until", "shards", "--json"]
        failed = paradise(*command, check=False).stderr
        assert all(words in failed for words in ("a.txt.gz is cut off", "/gone/ answered 404", "clean mono de: done"))
        project.recipe([sources[0], sources[2]])
        assert [step.split()[0] for step in json.loads(paradise(*command).stdout)["computed"]] == [
            "download",
            "read",
            "clean",
        ]
