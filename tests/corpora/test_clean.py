import gzip
import lzma
import shutil
from collections import Counter

import pytest
import xxhash
from hypothesis import given
from hypothesis import strategies as st

from corpora import clean, writers
from storage.errors import UserError
from tests.support import Project, bitext, mono, rows

texts = st.lists(st.text("abé", min_size=1, max_size=4), min_size=1, max_size=30)
caps = st.none() | st.integers(8, 80)


def walk(sources, shared_cap):
    """The design's walk, one row at a time."""
    ordered = sorted(
        (xxhash.xxh3_128_intdigest(text.encode()), n, text) for n, (lines, _) in enumerate(sources) for text in lines
    )
    kept, dropped, full = [[] for _ in sources], [Counter() for _ in sources], set()
    for _, n, text in ordered:
        sizes = [len("".join(mine).encode()) for mine in kept]
        if n not in full and any(text in mine for mine in kept):
            dropped[n]["duplicate"] += 1
            continue
        if n not in full and sizes[n] + len(text.encode()) > (sources[n][1] or 1e9):
            full.add(n)
        if n not in full and sum(sizes) + len(text.encode()) > (shared_cap or 1e9):
            full.update([*range(len(sources)), "shared"])
        dropped[n].update(["over_cap"]) if n in full else kept[n].append(text)
    return kept, dropped, "shared" in full


@given(
    st.lists(st.tuples(texts, caps), min_size=1, max_size=3),
    caps,
    st.sampled_from([100, 10**6]),
    st.sampled_from([150, 10**6]),
)
def test_dedup_and_caps_equal_a_plain_walk(tmp_path_factory, monkeypatch, sources, shared_cap, bucket, file):
    monkeypatch.setattr(clean, "BUCKET_BYTES", bucket)
    monkeypatch.setattr(writers, "FILE_BYTES", file)
    project = Project(tmp_path_factory.mktemp("walk"))
    listed = [mono(project.write(f"{n}.txt", lines), cap=cap) for n, (lines, cap) in enumerate(sources)]
    keys = {"caps": {"en": shared_cap}} if shared_cap else {}
    kept, dropped, filled = walk(sources, shared_cap)
    if not all(mine or lost["duplicate"] or (filled and any(kept)) for mine, lost in zip(kept, dropped, strict=True)):
        with pytest.raises(UserError, match="Nothing is left"):
            project.prepare(listed, **keys)
        return
    found = project.prepare(listed, **keys)["sources"]
    assert [rows(source) for source in found] == kept
    assert [source["dropped"] for source in found] == dropped
    assert [source["rows_read"] for source in found] == [len(lines) for lines, _ in sources]


def test_pairs_are_deduplicated_across_column_orders(project):
    forward = bitext(project.write("a.tsv", ["cat\tKatze", "dog\tHund"]))
    backward = bitext(project.write("b.tsv", ["Katze\tcat", "Maus\tmouse"]), ("de", "en"))
    first, second = project.prepare([forward, backward])["sources"]
    assert (len(rows(first)), rows(second), second["dropped"]) == (2, [("Maus", "mouse")], {"duplicate": 1})


def test_no_filters_keeps_rows_as_they_are_but_still_caps(project):
    lines = ["  a\u0301  ", "123", "123", " "]
    assert sorted(rows(project.one(mono(project.write("a.txt", lines), filters="none")))) == lines[:3]
    assert project.one(mono(project.write("b.txt", ["12345"] * 9), filters="none", cap=20))["dropped"] == {
        "over_cap": 5
    }


def test_the_snapshot_ignores_packaging_paths_and_buckets(project, monkeypatch):
    data = "".join(f"Sentence number {n} of many.\n" for n in range(500)).encode()
    first = project.prepare([mono(project.write("a.txt.gz", gzip.compress(data)))], "snapshot")
    shutil.rmtree(project.home)
    monkeypatch.setattr(clean, "BUCKET_BYTES", 2000)
    second = project.prepare([mono(project.write("elsewhere/b.txt.xz", lzma.compress(data)))], "snapshot")
    assert first["snapshot"] == second["snapshot"]


def test_globs_and_folders_read_every_file(project):
    for n in range(3):
        project.write(f"data [v1]/{n}.txt", [f"row {n}"])
    project.write("data [v1]/.DS_Store", b"\0\1junk")
    for path in ("data [v1]/*.txt", "data [v1]"):
        assert sorted(rows(project.one(mono(path)))) == ["row 0", "row 1", "row 2"]
    assert sorted(rows(project.one(mono("data [v1]/*.txt", rows=[1, 3])))) == ["row 1", "row 2"]
    with pytest.raises(UserError, match=r"\*.gz matches no file"):
        project.one(mono("data [v1]/*.gz"))


def test_the_demos_planted_faults_are_found(demo_data):
    dropped = {source["name"]: source["dropped"] for source in demo_data["sources"]}
    assert dropped["web-en"].pop("contaminated") >= 10
    assert dropped["web-en"] == {"bad_json": 10, "duplicate": 10, "script": 10}
    assert dropped["crawl-ru"] == {"bad_utf8": 10}
    assert dropped["crawl-en-hi"]["untranslated"] == dropped["crawl-en-hi"]["length_ratio"] == 10
