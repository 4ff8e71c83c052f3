"""Near-dedup, the cap as a sample, and spreading work over cores."""

import json
import random
from itertools import pairwise
from threading import Semaphore

import polars as pl
import pytest

from corpora import clean, judge, tokenize
from corpora.filters.characters import Text
from corpora.filters.shingles import signatures
from corpora.readers import lines
from storage import parallel
from tests.support import Project, mono, rows

SCRIPTS = {
    "en": ("abcdefghiklmnoprstu", 5, " "),
    "zh": ("".join(map(chr, range(0x4E00, 0x5200))), 2, ""),
    "th": ("กขคงจชดตนบปมยรลวสอ", 5, ""),
}


def words(seed, count, language="en"):
    letters, length, _ = SCRIPTS[language]
    pick = random.Random(str(seed))
    return ["".join(pick.choices(letters, k=length)) for _ in range(count)]


@pytest.mark.parametrize("language", SCRIPTS)
def test_stories_with_one_header_stay_and_a_near_copy_goes(project, language):
    stories = [words("header", 60, language) + words(n, 80, language) for n in range(50)]
    stories.append([*stories[7][:100], *words("change", 1, language), *stories[7][101:]])
    source = project.one(
        mono(project.write("a.txt", [SCRIPTS[language][2].join(story) for story in stories]), language)
    )
    assert (source["rows_kept"], source["dropped"]) == (50, {"near_duplicate": 1})


def test_a_chain_of_similar_documents_is_not_one_cluster(project):
    text = words(0, 1200)
    documents = [" ".join(text[start : start + 200]) for start in range(0, 1000, 5)]
    result = project.prepare(
        [mono(project.write("a.txt", documents[0::2])), mono(project.write("b.txt", documents[1::2]))]
    )
    starts = sorted(5 * documents.index(row) for source in result["sources"] for row in rows(source))
    gaps = [after - before for before, after in pairwise(starts)]
    assert 5 < min(gaps) < max(gaps) < 120
    assert any("most as 'near_duplicate'" in warning for warning in result["warnings"])


def agreement(first, second):
    found, _ = signatures(Text.of(pl.Series([first, second])), 1)
    return (found[0] == found[1]).mean()


@pytest.mark.parametrize("shared", [100, 200, 280])
def test_signatures_estimate_jaccard_similarity(shared):
    texts = [[words((n, 0), shared) + words((n, side), 300 - shared) for side in (1, 2)] for n in map(str, range(40))]
    exact = [
        len(a & b) / len(a | b)
        for a, b in ([{tuple(text[n : n + 4]) for n in range(297)} for text in pair] for pair in texts)
    ]
    estimates = [agreement(*map(" ".join, pair)) for pair in texts]
    assert sum(estimates) / 40 == pytest.approx(sum(exact) / 40, abs=0.03)


@pytest.mark.parametrize(("first", "second"), [("कुल ", "कल "), ("má ", "mà "), ("ข้าว", "ข่าว")])
def test_marks_tell_words_apart_and_case_does_not(first, second):
    assert agreement(first * 30, second * 30) < 0.2
    assert agreement(first * 30, (first * 30).upper().replace(" ", ", ")) == 1


def test_a_cap_is_a_uniform_stable_sample_that_spares_the_filters(project, monkeypatch):
    documents, seen, original = [f"{n} " + " ".join(words(n, 10)) for n in range(20_200)], [], judge.Judge.judge

    def counting(self, start, end):
        report = original(self, start, end)
        seen.append(len(report.judged.rows))
        return report

    monkeypatch.setattr(judge.Judge, "judge", counting)
    cap = len("".join(documents[:20_000])) // 20
    before = set(rows(project.one(mono(project.write("a.txt", documents[:20_000]), cap=cap))))
    assert sum(seen) <= 1.5 * len(before)
    assert cap - 100 < len("".join(before)) <= cap
    assert sum(int(row.split()[0]) < 10_000 for row in before) / len(before) == pytest.approx(0.5, abs=0.05)
    after = set(rows(project.one(mono(project.write("a.txt", documents), cap=cap))))
    assert len(before - after) < 0.03 * len(before)


def test_any_number_of_workers_gives_the_same_snapshot(tmp_path, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 40_000)
    monkeypatch.setattr(clean, "BUCKET_BYTES", 40_000)
    monkeypatch.setattr(tokenize, "SLICE_BYTES", 40_000)
    monkeypatch.setattr(parallel, "ALONE_SECONDS", 0)
    pools, make_pool = [], parallel.process_pool
    monkeypatch.setattr(parallel, "process_pool", lambda: pools.append(make_pool()) or pools[-1])
    documents = [json.dumps({"text": " ".join(words(n % 500, 60) + words(n // 700, 1))}) for n in range(900)]
    snapshots = []
    for free in (0, 2):
        monkeypatch.setattr(parallel, "_free_cores", Semaphore(free))
        project = Project(tmp_path / str(free))
        result = project.prepare(
            [mono(project.write("a.jsonl", documents), cap=150_000)], "snapshot", tokenizer={"vocab_size": 400}
        )
        snapshots.append(result["snapshot"])
    assert set(result["sources"][0]["dropped"]) == {"duplicate", "near_duplicate", "over_cap"}
    assert (snapshots[0], len(pools)) == (snapshots[1], 4)
