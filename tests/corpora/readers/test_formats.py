import csv
import io
from xml.sax.saxutils import escape

import pytest
from hypothesis import given
from hypothesis import strategies as st

from corpora.readers import lines
from storage.errors import UserError
from tests.archives import gz, rar_of, tar_of, tgz_of, zip_of
from tests.corpora.readers.test_rows import cell, read, saved
from tests.support import bitext, dictionary, mono, rows

ARCHIVES = {"zip": zip_of, "tar": tar_of, "tar.gz": tgz_of, "tgz": tgz_of, "rar": rar_of}
trimmed = cell.map(lambda text: text.strip()).filter(lambda text: "\r" not in text)


@given(
    st.lists(
        st.tuples(*[st.lists(trimmed | st.sampled_from(['"', ",", ";"]), min_size=1, max_size=2).map("\n".join)] * 2),
        min_size=1,
    ),
    saved,
    st.sampled_from(",;\t"),
)
def test_any_text_survives_csv(project, monkeypatch, pairs, how, separator):
    csv.writer(written := io.StringIO(), delimiter=separator, lineterminator="\n").writerows(pairs)
    content = written.getvalue().split("\n")[:-1]
    assert read(project, monkeypatch, [content], how, ("en", "de"), format="csv", separator=separator) == pairs


@given(st.lists(trimmed | st.just("<seg> &amp; </seg>"), min_size=1), saved)
def test_any_text_survives_sgml(project, monkeypatch, texts, how):
    content = ["<doc>", *(f'<seg id="{n}"> {escape(text)} </seg>' for n, text in enumerate(texts)), "</doc>"]
    assert read(project, monkeypatch, [content], how, format="sgml") == [(text,) for text in texts]


@given(st.lists(trimmed.filter(lambda text: text[0] != "<"), min_size=1), saved)
def test_any_text_survives_iwslt_tags(project, monkeypatch, texts, how):
    content = [line for text in texts for line in (" <url>u</url>", text)]
    assert read(project, monkeypatch, [content], how, format="iwslt") == [(text,) for text in texts]


@given(st.lists(st.lists(trimmed, min_size=1, max_size=3), min_size=1), saved)
def test_any_text_survives_wikiextractor(project, monkeypatch, documents, how):
    content = [
        line for n, document in enumerate(documents) for line in (f'<doc id="{n}" title="a>b">', *document, "</doc>")
    ]
    found = read(project, monkeypatch, [content], how, format="wikiextractor", keep=("id",))
    assert found == [("\n".join(document), str(n)) for n, document in enumerate(documents)]


@given(st.lists(st.tuples(cell, st.lists(trimmed, min_size=1, max_size=3)), min_size=1), saved)
def test_any_text_survives_a_glossary(project, monkeypatch, words, how):
    content = ["\t".join([word, *others]) for word, others in words]
    found = read(project, monkeypatch, [content], how, ("ne", "en"), format="glossary")
    assert found == [(word, other) for word, others in words for other in others]


def test_csv_faults_are_counted_or_named(project):
    source = project.one(
        dictionary(project.write("a.csv", b'en,de\n"cat, tame",Katze\nb\xe4r,B\xe4r\n,\ndog,Hund\n'), header=True)
    )
    assert (sorted(rows(source)), source["dropped"]) == (
        [("cat, tame", "Katze"), ("dog", "Hund")],
        {"bad_utf8": 1, "empty": 1},
    )
    with pytest.raises(UserError, match="row at line 2"):
        project.one(dictionary(project.write("b.csv", ["a,b", '"open,c', "d,e"])))
    with pytest.raises(UserError, match="`separator`"):
        project.one(dictionary(project.write("c.csv", ["cat;Katze", "dog;Hund"])))


def test_tmx_goes_by_language_and_leaves_formatting_out(project):
    units = [
        '<tuv xml:lang="DE-de"><seg>Eine <bpt i="1">&lt;b&gt;</bpt><hi>rote</hi><ept i="1">&lt;/b&gt;</ept> Katze</seg></tuv><tuv lang="en"><seg>A red cat</seg></tuv>',
        '<tuv xml:lang="en"><seg>A dog</seg></tuv><tuv xml:lang="fr"><seg>Un chien</seg></tuv>',
    ]
    content = f'<?xml version="1.0" encoding="UTF-16"?><tmx><body>{"".join(f"<tu>{unit}</tu>" for unit in units)}</body></tmx>'
    source = project.one(bitext(project.write("a.tmx", content.encode("utf-16"))))
    assert (rows(source), source["dropped"]) == ([("A red cat", "Eine rote Katze")], {"other_languages": 1})
    with pytest.raises(UserError, match="Its languages are: DE-de, en, fr"):
        project.one(bitext("a.tmx", ("en", "ru")))
    with pytest.raises(UserError, match="cut off"):
        project.one(bitext(project.write("b.tmx", content[:-6].encode("utf-16"))))


def test_xml_reads_no_other_file(project):
    entity = f'<!DOCTYPE tmx [<!ENTITY e SYSTEM "file://{project.write("private", "private words")}">]>'
    with pytest.raises(UserError, match="undefined entity"):
        project.one(mono(project.write("a.tmx", f'{entity}<tmx><tu><tuv lang="en"><seg>&e;</seg></tuv></tu></tmx>')))


def test_wiki_markup_becomes_prose(project):
    markup = "{{Box|a=1}}'''Rom''' ist eine [[Stadt|Großstadt]].<ref>Quelle</ref> [[Datei:a.jpg|mini|Das [[Forum]]]]\n{|\n|Zelle\n|}\n[[Kategorie:Ort]][[fr:Rome]]"
    pages = [("0", "", markup), ("0", '<redirect title="Rom"/>', "#WEITERLEITUNG [[Rom]]"), ("1", "", "Diskussion")]
    dump = (
        '<mediawiki><siteinfo><namespace key="6">Datei</namespace><namespace key="14">Kategorie</namespace></siteinfo>'
    )
    dump += "".join(
        f"<page><title>T</title><ns>{ns}</ns>{more}<revision><text>{escape(text)}</text></revision></page>"
        for ns, more, text in pages
    )
    source = project.one(
        mono(project.write("dewiki-latest-pages-articles.xml", dump + "</mediawiki>"), "de", keep="title")
    )
    assert (rows(source), source["dropped"]) == ([("Rom ist eine Großstadt.", "T")], {"not_article": 2})


@pytest.mark.parametrize(("name", "format"), [("a.sgm", "sgml"), ("a.tmx", "tmx")])
def test_a_record_past_the_limit_is_refused(project, monkeypatch, name, format):
    monkeypatch.setattr(lines, "CHUNK_BYTES", 100)
    monkeypatch.setattr(lines, "MAX_ROW_BYTES", 1000)
    with pytest.raises(UserError, match="which is the limit"):
        project.one(mono(project.write(name, '<seg id="1">' + "x\n" * 5000), format=format))


@pytest.mark.parametrize("suffix", ARCHIVES)
def test_members_are_found_by_name_language_or_being_alone(project, suffix):
    pack, pairs = ARCHIVES[suffix], [("cat", "Katze"), ("dog", "Hund")]
    moses = project.write(
        f"moses.{suffix}",
        pack({"README": b"r", "c.en-de.de": b"Katze\nHund\n", "c.en-de.en": b"cat\ndog\n", "c.ids": b"1\n"}),
    )
    assert sorted(rows(project.one(bitext(moses)))) == pairs
    assert sorted(rows(project.one(mono(moses, "de")))) == ["Hund", "Katze"]
    alone = project.write(f"alone.{suffix}", pack({"LICENSE.txt": b"l", "d/a.jsonl.gz": gz(b'{"text": "cat"}\n')}))
    assert rows(project.one(mono(alone))) == ["cat"]
    many = project.write(f"many.{suffix}", pack({"a.txt": b"cat\n", "b.txt": b"dog\n"}))
    assert sorted(rows(project.one(mono(many, member="*")))) == ["cat", "dog"]
    for source in (mono(many), mono(many, member="c.txt"), bitext(many, member=["*.txt", "*.txt"])):
        with pytest.raises(UserError, match=r"Set `member`.*a\.txt, b\.txt"):
            project.one(source)


@pytest.mark.parametrize("suffix", ARCHIVES)
@pytest.mark.parametrize("kept", [0.3, 0.6, 0.95])
def test_a_cut_off_archive_publishes_nothing(project, suffix, kept):
    whole = ARCHIVES[suffix](
        {f"{part}.txt": "".join(f"row {part} {n}\n" for n in range(9000)).encode() for part in range(3)}
    )
    with pytest.raises(UserError, match="cut off"):
        project.one(mono(project.write(f"a.{suffix}", whole[: int(len(whole) * kept)]), member="*.txt"))
    assert not list(project.home.glob("outputs/*/*"))


def test_a_tar_cut_between_members_is_noticed(project):
    with pytest.raises(UserError, match="cut off"):
        project.one(mono(project.write("a.tar", tar_of({"a.txt": b"one\n", "b.txt": b"two\n"})[:1024]), member="*"))


@pytest.mark.parametrize("suffix", ["zip", "tar"])
def test_member_names_never_become_paths(project, suffix):
    outside = project.folder / "escaped.txt"
    names = {str(outside): b"one\n", f"d/../../../../../../../../../../..{outside}": b"two\n"}
    assert "one" in rows(project.one(mono(project.write(f"a.{suffix}", ARCHIVES[suffix](names)), member="*")))
    assert not list(project.folder.rglob("escaped.txt"))


def test_a_held_out_set_with_an_unreadable_row_is_refused(project):
    task = {"name": "t", "kind": "classification", "languages": ["en"], "labels": ["no", "yes"]}
    path = project.write("a.tsv", ["first\tsecond\tlabel", "a\tb\t1", "a\tb\tno"])
    with pytest.raises(UserError, match=r"Row 1 of .*a\.tsv .*`header`"):
        project.prepare([], tasks=[{**task, "test": path}])
    (split,) = project.prepare([], tasks=[{**task, "test": {"path": path, "header": True}}])["tasks"]
    assert rows(split) == [("a", "b", "yes"), ("a", "b", "no")]


def test_two_moses_archives_are_read_in_turn(project):
    paths = [
        project.write(f"{n}.zip", zip_of({"c.en": en, "c.de": de}))
        for n, (en, de) in enumerate([("cat", "Katze"), ("one", "eins")])
    ]
    assert sorted(rows(project.one(bitext(paths, member=["*.en", "*.de"])))) == [("cat", "Katze"), ("one", "eins")]


def test_tmx_tells_scripts_apart(project):
    variants = "".join(
        f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in {"zh-TW": "學習", "zh-CN": "学习"}.items()
    )
    assert rows(project.one(bitext(project.write("a.tmx", f"<tmx><tu>{variants}</tu></tmx>"), ("zh", "zh_Hant")))) == [
        ("学习", "學習")
    ]


def test_a_faulty_csv_row_costs_only_itself(project):
    source = project.one(
        bitext(project.write("a.csv", b'"one\ncaf\xe9",Haus\n"Hi" he said,Hallo\ncat,Katze\ndog,Hund\n'))
    )
    assert (sorted(rows(source)), source["dropped"]) == (
        [("cat", "Katze"), ("dog", "Hund")],
        {"bad_utf8": 1, "bad_columns": 1},
    )
