import bz2
import gzip
import json
import lzma

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.readers import lines
from corpora.readers.frames import REASON
from corpora.readers.rows import read_rows
from corpora.settings import Layout
from storage.errors import UserError
from storage.steps import File
from tests.support import bitext, dictionary, mono, rows

COMPRESSORS = {
    "gz": gzip.compress,
    "xz": lzma.compress,
    "bz2": bz2.compress,
    "zst": lambda data: pa.compress(data, "zstd", asbytes=True),
}
line = st.text(st.characters(codec="utf-8", exclude_characters="\n\ufeff")).filter(lambda text: not text.endswith("\r"))
cell = line.filter(lambda text: "\t" not in text and text.strip())
saved = st.tuples(st.sampled_from(["", "\ufeff"]), st.sampled_from(["\n", "\r\n"]), st.booleans(), st.integers(3, 50))


def read(project, monkeypatch, files, how, languages=("en",), **layout):
    mark, end, last, chunk = how
    monkeypatch.setattr(lines, "CHUNK_BYTES", chunk)
    part = []
    for n, content in enumerate(files):
        project.write(f"{n}", mark + end.join(content) + (end if last or not content[-1] else ""))
        part.append(File(project.folder / f"{n}", "", f"{n}"))
    frames = list(read_rows([part], Layout(**layout), "bitext" if languages[1:] else "mono", languages))
    assert all(frame[REASON].is_null().all() for frame in frames)
    return [row for frame in frames for row in frame.drop(REASON).rows()]


@given(st.lists(st.tuples(line, line), min_size=1), saved)
def test_any_text_survives_two_files(project, monkeypatch, pairs, how):
    assert read(project, monkeypatch, list(zip(*pairs, strict=True)), how, ("en", "de"), format="text") == pairs


@given(st.lists(st.tuples(cell, cell), min_size=1), saved, st.sampled_from(["tsv", "pairs"]))
def test_any_text_survives_columns(project, monkeypatch, pairs, how, format):
    pairs = [(first.strip(" "), second.strip(" \r")) for first, second in pairs]
    assert read(project, monkeypatch, [["\t".join(pair) for pair in pairs]], how, ("en", "de"), format=format) == pairs


@given(st.lists(st.text(st.characters(codec="utf-8")), min_size=1), saved, st.booleans())
def test_any_text_survives_json_lines(project, monkeypatch, texts, how, escaped):
    content = [json.dumps({"text": text}, ensure_ascii=escaped) for text in texts]
    assert read(project, monkeypatch, [content], how, format="jsonl") == [(text,) for text in texts]


@given(st.lists(st.lists(cell, min_size=1, max_size=4), min_size=1), saved, st.sampled_from([[""], ["", " "]]))
def test_any_documents_survive_blank_lines(project, monkeypatch, documents, how, gap):
    content = [text for document in documents for text in [*gap, *document]]
    found = read(project, monkeypatch, [content], how, format="text", documents="blank-line")
    assert found == [("\n".join(document),) for document in documents]


@given(st.integers(0, 30), st.integers(1, 30), saved)
def test_a_range_of_rows_is_a_slice(project, monkeypatch, first, length, how):
    content = [f"row {n}" for n in range(25)]
    found = read(project, monkeypatch, [content], how, format="text", rows=(first, first + length))
    assert found == [(text,) for text in content[first : first + length]]


def test_a_stray_carriage_return_shifts_no_pair(project):
    sides = [project.write("en", b"one\rmore\ntwo\nthree\n"), project.write("de", b"eins mehr\nzwei\ndrei\n")]
    assert sorted(rows(project.one(bitext(sides)))) == [("one more", "eins mehr"), ("three", "drei"), ("two", "zwei")]


def test_unequal_sides_give_both_counts(project):
    with pytest.raises(UserError, match=r"en has 3 rows and .*de has 2"):
        project.one(bitext([project.write("en", ["a", "b", "c"]), project.write("de", ["a", "b"])], rows=[0, 1]))


def test_unicode_separators_end_no_row(project):
    source = project.one(mono(project.write("a.txt", "a\u2029b\nc\u0085d\ne\u2028f\n")), filters="none")
    assert sorted(rows(source)) == ["a\u2029b", "c\u0085d", "e\u2028f"]


def test_rows_without_two_columns_are_counted(project):
    source = project.one(bitext(project.write("a.tsv", "hi\thallo\n\tleer\nonly\na\tb\tc\nbye\ttschüs\n")))
    assert sorted(rows(source)) == [("bye", "tschüs"), ("hi", "hallo")]
    assert source["dropped"] == {"bad_columns": 2, "empty": 1}


def test_a_malformed_row_takes_its_partner_along(project):
    source = project.one(
        bitext([project.write("en", b"one\nt\xffo\nthree\n"), project.write("de", ["eins", "zwei", "drei"])])
    )
    assert (sorted(rows(source)), source["dropped"]) == ([("one", "eins"), ("three", "drei")], {"bad_utf8": 1})


def test_json_faults_are_told_apart(project):
    good = [json.dumps({"id": n, "meta": {"url": f"u{n}"}, "body": f"text {n}"}) for n in range(5)]
    path = project.write("a.jsonl", [*good, "{cut", "[1]", '{"body": 5}', ""])
    source = project.one(mono(path, field="body", keep=["id", "meta.url"]))
    assert sorted(rows(source)) == [(f"text {n}", n, f"u{n}") for n in range(5)]
    assert source["dropped"] == {"bad_json": 2, "bad_field": 1, "empty": 1}


def test_parquet_with_nested_fields(project):
    table = pa.table(
        {
            "id": [1, 2, 3],
            "translation": [{"en": "cat", "de": "Katze"}, {"en": "dog", "de": None}, {"en": "a", "de": "ein"}],
        }
    )
    pq.write_table(table, path := project.folder / "a.parquet", row_group_size=2)
    source = project.one(bitext(path, field=["translation.en", "translation.de"], keep="id"))
    assert (sorted(rows(source)), source["dropped"]) == ([("a", "ein", 3), ("cat", "Katze", 1)], {"bad_field": 1})


def test_columns_by_number_and_by_name(project):
    path = project.write("a.tsv", ["url\tde\ten", 'u\t"Ja"\t"Yes', "v\tNein\tNo"])
    expected = [('"Yes', '"Ja"'), ("No", "Nein")]
    assert sorted(rows(project.one(bitext(path, columns=[-1, 1], header=True)))) == expected
    assert sorted(rows(project.one(bitext(path, field=["en", "de"])))) == expected


def test_word_lists_take_spaces_or_tabs(project):
    source = project.one(dictionary(project.write("en-de.txt", ["cat katze", "ice cream\teis ", "taxi Taxi", "a b c"])))
    assert (sorted(rows(source)), source["dropped"]) == (
        [("cat", "katze"), ("ice cream", "eis")],
        {"bad_columns": 1, "identical": 1},
    )


@pytest.mark.parametrize("suffix", COMPRESSORS)
def test_joined_streams_are_read_whole_and_cut_ones_refused(project, suffix):
    halves = [
        COMPRESSORS[suffix]("".join(f"line {n}\n" for n in range(start, start + 5000)).encode()) for start in (0, 5000)
    ]
    assert project.one(mono(project.write(f"whole.txt.{suffix}", b"".join(halves))))["rows_kept"] == 10_000
    for cut in (halves[0][: len(halves[0]) // 2], halves[0] + halves[1][:-3]):
        with pytest.raises(UserError, match=f"cut.txt.{suffix} is cut off"):
            project.one(mono(project.write(f"cut.txt.{suffix}", cut)))


@pytest.mark.parametrize(
    ("name", "content", "keys", "message"),
    [
        ("a.txt", "héllo\nwörld\n".encode("utf-16"), {}, "UTF-16"),
        ("a.txt", "héllo\nwörld\nok\n".encode("latin-1"), {}, "not UTF-8"),
        ("a.jsonl", b'{"content": "a"}\n', {}, "no field 'text'.*content"),
        ("a.jsonl", b"plain\ntext\n", {}, "not JSON"),
        ("a.parquet", b"PAR1 and no more", {}, "cut off"),
        ("a.txt", b"", {}, "no rows"),
        ("a.txt.gz", b"", {}, "cut off"),
        ("a.txt", b"line\r" * 50, {}, "old Macs"),
        ("a.txt", b"one\n", {"rows": [5, 9]}, "no rows"),
        ("a.txt", b"123\n", {}, "no_letters: 1"),
    ],
)
def test_unusable_files_name_the_cause(project, name, content, keys, message):
    with pytest.raises(UserError, match=message):
        project.one(mono(project.write(name, content), **keys))
    assert not list(project.home.glob("outputs/clean/*"))


def test_a_row_past_the_limit_is_refused(project, monkeypatch):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 100)
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 1000)
    with pytest.raises(UserError, match="which is the limit"):
        project.one(mono(project.write("a.txt", "x" * 5000)))


def test_a_stray_tab_shifts_no_column(project):
    lines = [f"u\tleft {n}\trechts {n}" for n in range(20)]
    source = project.one(
        bitext(project.write("a.tsv", [*lines, "u\tA man\tis walking.\tEin Mann geht."]), columns=[1, 2])
    )
    assert (source["rows_kept"], source["dropped"]) == (20, {"bad_columns": 1})


@pytest.mark.parametrize(
    ("name", "content"),
    [
        ("a.jsonl", ['{"en": "cat", "de": "Katze", "source": "wiki"}', '{"en": "a", "de": "b", "source": "x"}']),
        ("a.csv", ["en,de,source", "cat,Katze,wiki", "a,b,x"]),
    ],
)
def test_a_tested_field_never_replaces_the_text(project, name, content):
    source = project.one(bitext(project.write(name, content), field=["en", "de"], where={"source": "wiki"}))
    assert (rows(source), source["dropped"]) == ([("cat", "Katze")], {"not_selected": 1})


def test_globs_pair_up_by_name_not_by_order(project):
    for name, text in {"news.en": "cat", "news.de": "Katze", "news.dev.en": "one", "news.dev.de": "eins"}.items():
        project.write(name, [text])
    assert sorted(rows(project.one(bitext(["*.en", "*.de"])))) == [("cat", "Katze"), ("one", "eins")]
    project.write("a.en", ["dog"]), project.write("b.de", ["Maus"])
    with pytest.raises(UserError, match="only one side has a file for 'a'"):
        project.one(bitext(["*.en", "*.de"]))


def test_short_rows_and_empty_sides_make_no_false_pairs(project):
    lines = [f"site\t0.7\tleft {n}\trechts {n}" for n in range(20)]
    assert project.one(bitext(project.write("a.tsv", [*lines, "site\t0.7\tonly"]), columns=[-2, -1]))["dropped"] == {
        "bad_columns": 1
    }
    words = project.write("en-de.txt", ["en\tde", "cat\tKatze", "dog\tHund", "ice cream\t"])
    assert sorted(rows(project.one(dictionary(words)))) == [("cat", "Katze"), ("dog", "Hund")]


def test_xz_streams_after_padding_are_read_and_damaged_ones_refused(project):
    first, second = lzma.compress(b"one\n"), lzma.compress(b"two\n")
    assert sorted(rows(project.one(mono(project.write("a.txt.xz", first + bytes(4) + second))))) == ["one", "two"]
    with pytest.raises(UserError, match="damaged"):
        project.one(mono(project.write("b.txt.xz", first + b"?" + second[1:])))
