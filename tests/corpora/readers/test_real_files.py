"""The real files read with the counts that their README gives."""

import lzma
import zipfile
from collections import Counter
from xml.etree import ElementTree

import pyarrow as pa
import pytest

from corpora.readers.frames import REASON
from corpora.readers.rows import read_rows
from flows.recipe.files import Files
from storage.steps import File
from tests.support import DATA, needs_shared

pytestmark = needs_shared


def count(pattern, kind="mono", languages=("en",), **keys):
    """Rows by reason, over all files that match. A tuple of names is the sides of a pair."""
    parts = (
        [[DATA / name for name in pattern]] if isinstance(pattern, tuple) else [[path] for path in DATA.glob(pattern)]
    )
    found = Counter()
    for paths in parts:
        layout = Files(path=list(map(str, paths)), **keys).layout(kind, paths[0].name)
        for frame in read_rows([[File(path, "", str(path)) for path in paths]], layout, kind, languages):
            found.update(frame[REASON].fill_null("ok"))
    return found


PAIR = {"kind": "bitext", "languages": ("en", "de")}
WORDS = {"kind": "dictionary", "languages": ("en", "de")}
LABELLED, QA = {"kind": "classification"}, {"kind": "qa"}
FLORES = "parallel/flores-v1/*.tgz"
CASES = [
    ("parallel/multi30k/*", {}, 96_042),
    (("parallel/multi30k/train.en.gz", "parallel/multi30k/train.de.gz"), PAIR, 29_000),
    ("parallel/tanaka-enja/*", {}, 102_000),
    (
        ("parallel/bible-uedin/bible-uedin-v1.de-en.en.gz", "parallel/bible-uedin/bible-uedin-v1.de-en.de.gz"),
        PAIR,
        62_195,
    ),
    ("parallel/ntrex*/*.xz", {}, 21 * 1997),
    *[
        (FLORES, {**PAIR, "member": [f"*.{split}.{other}-en.en", f"*.{split}.{other}-en.{other}"]}, rows)
        for other, counts in {"ne": (2559, 2835, 2924), "si": (2898, 2766, 2905)}.items()
        for split, rows in zip(("dev", "devtest", "test"), counts, strict=True)
    ],
    ("parallel/iwslt15-envi/dev-2012*", {**PAIR, "languages": ("en", "vi")}, 1553),
    ("parallel/iwslt15-envi/test-2013*", {**PAIR, "languages": ("en", "vi")}, 1268),
    ("parallel/tatoeba-anki/*", PAIR, 10_948),
    ("mono/web-hplt2/*", {}, 15_965),
    ("mono/wikipedia/ar.*", {}, 5643),
    ("mono/wikipedia/ja*", {}, 3979),
    ("mono/wikipedia/zh*", {}, 848),
    ("mono/novels-eltec/*", {}, 2384),
    ("mono/literature/*", {}, 89),
    ("mono/news/th*", {}, 2759),
    ("mono/news/sw*", {}, 476),
    ("mono/bible/*", {}, 516),
    ("dictionaries/muse/*", WORDS, 814_341),
    ("dictionaries/other/*", WORDS, 86_692),
    ("dictionaries/mislabelled/*", WORDS, 82_372),
    ("dictionaries/freedict/*", WORDS, 2853),
    ("dictionaries/gatitos/*", WORDS, 11_983),
    ("dictionaries/tico19-terms/*", {**WORDS, "field": ["sourceString", "targetString"]}, 5 * 328),
    ("labelled/muse-pos/*", WORDS, 20_650),
    ("qa/arcd/*train*", QA, 693),
    ("qa/arcd/*test*", QA, 702),
    ("qa/xquad/*", QA, 12 * 1190),
    ("qa/tydiqa-goldp/*ar.dev*", QA, 921),
    ("qa/tydiqa-goldp/*en.train*", QA, 3696),
    ("qa/tydiqa-goldp/*sw.train*", QA, 2755),
    ("classification/xnli/*", LABELLED, 112_500),
    ("classification/pawsx/dev*", LABELLED, 12_000),
    (
        "classification/pawsx/de.test*",
        {**LABELLED, "format": "csv", "separator": "\t", "field": ["sentence1", "sentence2", "label"]},
        2000,
    ),
    ("classification/snli-subset/*", {**LABELLED, "header": True}, 1666 + 200 + 400),
    ("labelled/paracrawl/*", {**PAIR, "columns": [2, 3]}, 19_000),
    ("labelled/wmt22-systems/*.xz", {}, 34_375 - 64),
]


@pytest.mark.parametrize(("pattern", "keys", "rows"), CASES, ids=lambda value: str(value)[:40])
def test_every_row_is_read(pattern, keys, rows):
    assert count(pattern, **keys) == {"ok": rows}


def test_wikipedia_dumps_give_their_pages():
    assert count("formats/mediawiki/enwiki*").total() == 206
    assert count("formats/mediawiki/bgwiki*") == {"ok": 1, "not_article": 2}


def occurrences(path, mark):
    """Counted apart from the readers, where the README gives no figure."""
    if path.suffix == ".zip":
        with zipfile.ZipFile(path) as archive:
            return archive.read(next(name for name in archive.namelist() if name.endswith((".en", ".tmx")))).count(mark)
    content = path.read_bytes()
    if path.suffix == ".zst":
        content = pa.input_stream(path).read()
    return (lzma.decompress(content) if path.suffix == ".xz" else content).count(mark)


@pytest.mark.parametrize(
    ("pattern", "mark", "paired"),
    [
        ("parallel/tico19/*", b"<tu ", True),
        ("formats/tmx/*", b"<tu ", True),
        ("formats/opus-moses/*/*", b"\n", True),
        ("formats/wmt-sgm/*", b"<seg ", False),
        ("parallel/iwslt15-envi/*.xml", b"<seg ", False),
        ("mono/wikipedia/arz*", b"<doc ", False),
        ("formats/hplt-jsonl/*", b"\n", False),
    ],
)
def test_markup_gives_a_row_for_each_record(pattern, mark, paired):
    for path in DATA.glob(pattern):
        keys = {"kind": "bitext", "languages": ("en", path.name.partition("en-")[2][:2])} if paired else {}
        assert count(str(path.relative_to(DATA)), **keys) == {"ok": occurrences(path, mark)}


def test_wmt_xml_agrees_with_a_plain_parse():
    (path,) = DATA.glob("formats/wmt-xml/*src-ref*")
    expected = len(ElementTree.fromstring(lzma.decompress(path.read_bytes())).findall(".//ref//seg"))
    assert count("formats/wmt-xml/*src-ref*", "bitext", ("en", "ha")) == {"ok": expected}
