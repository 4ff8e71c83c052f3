"""A small copy of every public source, in that source's own layout, served as a mirror.

Each sentence names its language and its place, as in `de de12 kxa obr`, so a test can see which column a text came
from and whether two sides still belong together.
"""

import bz2
import hashlib
import io
import json
import lzma
import random
import re
from functools import cache
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import unquote

import fasttext
import pyarrow as pa
import pyarrow.parquet as pq

from tests.archives import gz, rar_of, tar_of, tgz_of, zip_of

ROWS = 12
PAPER = "en fr es de el bg ru tr ar vi th zh hi sw ur ja eu ro si ne".split()
LETTERS = dict.fromkeys(["bg", "ru"], "абвгдежзиклмноп") | dict.fromkeys(["ar", "ur"], "ابتجدرسصطعفقلمن")
LETTERS |= dict.fromkeys(["hi", "ne"], "कखगचजतदनपबमयरलस") | dict.fromkeys(
    ["zh", "ja"], "山水木火土日月人大小天中石田手"
)
LETTERS |= {"el": "αβγδεζηθικλμνξο", "th": "กขคงจชดตนบปมยรล", "si": "කගචජටඩතදනපබමයරල", "ti": "ሀለመረሰቀበተነከወዘየደገ"}
THREE = {
    "eus": "eu",
    "bul": "bg",
    "hin": "hi",
    "tha": "th",
    "urd": "ur",
    "vie": "vi",
    "tur": "tr",
    "arb": "ar",
    "eng": "en",
}
_ROUTES = []


def word(language, seed):
    pick = random.Random(f"{language} {seed}")
    return "".join(pick.choices(LETTERS.get(language, "abdegiklmnoprsu"), k=5))


def sentences(language, topic):
    """Sentence n of one topic has the same number in every language."""
    base = int(hashlib.md5(topic.encode()).hexdigest()[:4], 16)
    return [
        " ".join([language, *(word(language, f"{topic} {n} {k}") for k in range(8)), str(base * 100 + n)])
        for n in range(ROWS)
    ]


def lines(rows):
    return "".join(f"{row}\n" for row in rows).encode()


def text(language, topic):
    return lines(sentences(language, topic))


def sides(name, languages, topic):
    return {name.format(language): text(language, topic) for language in languages}


def table(languages, topic, form):
    return lines(
        form.format(*pair) for pair in zip(*(sentences(language, topic) for language in languages), strict=True)
    )


def parquet(**columns):
    pq.write_table(pa.table(columns), buffer := io.BytesIO())
    return buffer.getvalue()


def json_lines(records):
    return lines(map(json.dumps, records))


def zst(data):
    return pa.compress(data, "zstd", asbytes=True)


def sgml(language, topic):
    segs = [f'<seg id="{n}"> {sentence} </seg>' for n, sentence in enumerate(sentences(language, topic), 1)]
    return lines(['<srcset setid="x" srclang="any">', '<doc docid="R&D">', "<p>", *segs, "</p>", "</doc>", "</srcset>"])


def squad(ids, topic):
    questions = [
        {
            "context": context,
            "qas": [
                {"id": f"{prefix}-{n}", "question": context[:20], "answers": [{"text": language, "answer_start": 0}]}
            ],
        }
        for prefix, language in ids.items()
        for n, context in enumerate(sentences(language, topic))
    ]
    return json.dumps({"version": "1.1", "data": [{"title": "t", "paragraphs": questions}]}).encode()


def route(pattern):
    return lambda function: _ROUTES.append((re.compile(pattern), function))


@cache
def published(address):
    """The bytes at `host/path`, or None."""
    return next(
        (function(address, *found.groups()) for pattern, function in _ROUTES if (found := pattern.fullmatch(address))),
        None,
    )


def answer(request):
    body = published(unquote(request.path[1:]))
    request.reply(404) if body is None else request.reply(200, body)


HUB = r"huggingface\.co/datasets/"
HUB_FILES = {
    "wikimedia/wikipedia": ["train-00000-of-00002.parquet", "train-00001-of-00002.parquet"],
    "HuggingFaceFW/fineweb-2": ["000_00000.parquet", "000_00001.parquet"],
    "oscar-corpus/OSCAR-2201": ["eu_meta_part_1.jsonl.gz", "checksum.sha256"],
    "oscar-corpus/OSCAR-2301": ["eu_meta_part_1.jsonl.zst", "checksum.sha256"],
    "oscar-corpus/community-oscar": ["eu_meta_part_1.jsonl.zst"],
}


@route(r"huggingface\.co/api/datasets/([^/]+/[^/]+)/tree/(\w+)/(.+)")
def _(_, repository, revision, folder):
    bodies = {
        name: published(f"huggingface.co/datasets/{repository}/resolve/{revision}/{folder}/{name}") or b""
        for name in HUB_FILES[repository]
    }
    files = [
        {
            "type": "file",
            "path": f"{folder}/{name}",
            "size": len(body),
            "lfs": {"oid": hashlib.sha256(body).hexdigest()},
        }
        for name, body in bodies.items()
    ]
    return json.dumps([{"type": "directory", "path": f"{folder}/old.parquet"}, *files]).encode()


@route(HUB + r"wikimedia/wikipedia/resolve/b04c8d1\w+/20231101\.(\w+)/train-0000\d-of-00002\.parquet")
def _(address, language):
    return parquet(
        id=list(map(str, range(ROWS))), url=["u"] * ROWS, title=["t"] * ROWS, text=sentences(language, address)
    )


@route(HUB + r"HuggingFaceFW/fineweb-2/resolve/af9c133\w+/data/(\w{3})_[A-Z]\w{3}/train/000_0000\d\.parquet")
def _(address, code):
    return parquet(text=sentences(THREE[code], address), id=["i"] * ROWS)


@route(
    HUB
    + r"oscar-corpus/(?:OSCAR-2201/resolve/main/compressed|OSCAR-2301/resolve/main|community-oscar/resolve/main/data/[\d-]+)/(\w\w)_meta/.*\.jsonl\.(gz|zst)"
)
def _(address, language, suffix):
    records = (
        {
            "content": line,
            "warc_headers": {"warc-target-uri": "u"},
            "metadata": {"annotation" if suffix == "gz" else "categories": None},
        }
        for line in sentences(language, address)
    )
    return (gz if suffix == "gz" else zst)(json_lines(records))


@route(
    r"s3\.amazonaws\.com/datasets\.huggingface\.co/oscar/1\.0/unshuffled/(?:original|deduplicated)/(\w\w)/\w\w_(sha256\.txt|part_\d+\.txt\.gz)"
)
def _(address, language, name):
    if name != "sha256.txt":
        return gz(lines(f"{line}\n" for line in sentences(language, address)))
    parts = {f"{language}_part_{n}.txt.gz": published(address.replace(name, f"part_{n}.txt.gz")) for n in (10, 2)}
    return lines(f"{part}\t{hashlib.sha256(body).hexdigest()}" for part, body in parts.items())


@route(
    r"dumps\.wikimedia\.org/(\w\w)wiki/(\d{8})/(dumpstatus\.json|\w\wwiki-\d{8}-pages-articles-multistream1\.xml-p1p12\.bz2)"
)
def _(address, language, date, name):
    if name == "dumpstatus.json":
        stem = f"{language}wiki-{date}-pages-articles-multistream"
        body = published(address.replace(name, f"{stem}1.xml-p1p12.bz2"))
        files = {
            f"{stem}1.xml-p1p12.bz2": {"size": len(body), "sha1": hashlib.sha1(body).hexdigest()},
            f"{stem}-index1.txt-p1p12.bz2": {},
        }
        joined = {"status": "done", "files": {f"{stem}.xml.bz2": {}}}
        return json.dumps(
            {
                "jobs": {
                    "articlesmultistreamdump": {"status": "done", "files": files},
                    "articlesmultistreamdumprecombine": joined,
                }
            }
        ).encode()
    pages = [
        f"<page><title>t</title><ns>0</ns><revision><text>{{{{box}}}}{line}</text></revision></page>"
        for line in sentences(language, address)
    ]
    pieces = ['<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.11/">', *pages, "</mediawiki>"]
    return b"".join(bz2.compress(piece.encode()) for piece in pieces)


@route(r"data\.statmt\.org/cc-100/(\w\w)\.txt\.xz")
def _(address, language):
    return lzma.compress(lines(f"{line}\n" for line in sentences(language, address)))


@route(r"data\.statmt\.org/news-crawl/(\w\w)/(|news\.20\d\d\.\w\w\.shuffled\.deduped\.gz)")
def _(address, language, name):
    links = "".join(
        f'<a href="news.{year}.{language}.shuffled.deduped.gz">news</a> 1.2G' for year in (2018, 2019, 2020)
    )
    return (
        gz(text(language, address))
        if name
        else f'<!DOCTYPE HTML><html><a href="?C=N">Name</a><a href="/">Up</a>{links}'.encode()
    )


@route(r"data\.hplt-project\.org/three/sorted/(\w{3})_[A-Z]\w{3}(\.map|/\d+_1\.jsonl\.zst)")
def _(address, code, rest):
    if rest == ".map":
        return lines(f"https://{address.removesuffix(rest)}/{grade}_1.jsonl.zst" for grade in (10, 5))
    return zst(
        json_lines({"text": line, "lang": [code], "doc_scores": [9.1]} for line in sentences(THREE[code], address))
    )


@route(r"abuelkhair\.net/corpus/(\w+)_XML_utf_8\.rar")
def _(address, name):
    records = [
        f"<{name}1>\r\n<ID>{n}</ID>\r\n<URL>u?a=1&b=2</URL>\r\n<Healine>h</Healine>\r\n<dateline>d</dateline>\r\n<Text>{line}</Text>\r\n</{name}>"
        for n, line in enumerate(sentences("ar", address))
    ]
    return rar_of({f"{name}_utf_8.xml": lines([f"<{name}Data>", *records, f"</{name}Data>"])})


@route(r"downloads\.wortschatz-leipzig\.de/corpora/(ara-\w+_newscrawl-OSIAN_2018_\d+[KM])\.tar\.gz")
def _(address, name):
    return tgz_of(
        {f"{name}/{name}-words.txt": b"1\t!\t5\n", f"{name}/{name}-sentences.txt": table(["ar"], address, "7\t{}")}
    )


@route(r"object\.pouta\.csc\.fi/OPUS-(\w+)/v[\w.]+/moses/(\w\w)-(\w\w)\.txt\.zip")
def _(address, corpus, first, second):
    members = sides(f"{corpus}.{first}-{second}.{{}}", [first, second], address)
    return (
        zip_of({"README": b"r", "LICENSE": b"l", **members, f"{corpus}.{first}-{second}.xml": b"<x/>"})
        if first < second
        else None
    )


@route(
    r"s3\.amazonaws\.com/web-language-models/paracrawl/(?:release7\.1/en-(bg|de|el|es|fr|ro)|bonus/en-(ru))\.txt\.gz"
)
def _(address, released, bonus):
    return gz(table(["en", released or bonus], address, "{}\t{}"))


@route(r"www\.kecl\.ntt\.co\.jp/icl/lirg/jparacrawl/release/2\.0/bitext/en-ja\.tar\.gz")
def _(address):
    return tgz_of(
        {"en-ja/CITATION": b"c", "en-ja/en-ja.bicleaner05.txt": table(["en", "ja"], address, "site.jp\t0.7\t{}\t{}")}
    )


@route(HUB + r"cfilt/iitb-english-hindi/resolve/321516f\w+/data/(?:train|validation|test)-00000-of-00001\.parquet")
def _(address):
    return parquet(
        translation=[
            {"en": en, "hi": hi} for en, hi in zip(sentences("en", address), sentences("hi", address), strict=True)
        ]
    )


def word_pairs(first, second, form):
    return lines(form.format(*(f"{language}{word(language, n)}" for language in (first, second))) for n in range(ROWS))


@route(r"dl\.fbaipublicfiles\.com/arrival/dictionaries/en-(fr|es|de|el|bg|ru|tr|ar|vi|th|zh|hi|ja|ro)\.txt")
def _(_, language):
    return word_pairs("en", language, "{} {}" if language in ("de", "es", "fr", "ru", "zh") else "{}\t{}")


@route(r"raw\.githubusercontent\.com/google-research/url-nlp/\w+/gatitos/en_(\w+)\.tsv")
def _(_, language):
    return word_pairs("en", language, "{}\t{}")


@route(r"www\.seas\.upenn\.edu/~nlp/resources/TACL-data-release/dictionaries\.tar\.gz")
def _(_):
    return tgz_of(
        {
            f"dictionaries/dict.{code}": word_pairs(code, "en", "{0}\t{1}\t{1}s")
            for code in ("ne", "si", "sw", "ur", "eu")
        }
    )


@route(
    r"raw\.githubusercontent\.com/multi30k/dataset/a3d2e0d\w+/data/task1/raw/(train|val|test_2016_flickr)\.(\w\w)\.gz"
)
def _(_, split, language):
    return gz(text(language, f"multi30k {split}"))


@route(r"github\.com/stefan-it/nmt-en-vi/raw/master/data/(train|dev-2012|test-2013)-en-vi\.tgz")
def _(address, name):
    return tgz_of(
        sides({"train": "train", "dev-2012": "tst2012", "test-2013": "tst2013"}[name] + ".{}", ["en", "vi"], address)
    )


@route(HUB + r"IWSLT/iwslt2017/resolve/ebd7c60\w+/data/2017-01-trnted/texts/(ar|ja)/en/(?:ar|ja)-en\.tgz")
def _(address, other):
    members = {}
    for language in (other, "en"):
        members[f"{other}-en/train.tags.{other}-en.{language}"] = b"<url>u</url>\n <title>t</title>\n" + text(
            language, address
        )
        for split in ("dev2010", "tst2010"):
            members[f"{other}-en/IWSLT17.TED.{split}.{other}-en.{language}.xml"] = sgml(language, address + split)
    return tgz_of(members)


@route(r"raw\.githubusercontent\.com/hlt-mt/WIT3/master/archive/2017-01-ted-test/texts/(\w\w)/(\w\w)/[\w-]+\.tgz")
def _(_, source, target):
    pair, topic = f"{source}-{target}", f"ted {sorted([source, target])}"
    return tgz_of(
        {f"{pair}/IWSLT17.TED.tst{year}.{pair}.{source}.xml": sgml(source, f"{topic} {year}") for year in (2016, 2017)}
    )


WMT = {
    "www.statmt.org/wmt13/training-parallel-europarl-v7.tgz": ("training/europarl-v7", "es fr"),
    "www.statmt.org/wmt13/training-parallel-commoncrawl.tgz": ("commoncrawl", "es fr"),
    "www.statmt.org/wmt13/training-parallel-un.tgz": ("un/undoc.2000", "es fr"),
    "www.statmt.org/wmt13/training-parallel-nc-v8.tgz": ("training/news-commentary-v8", "es fr"),
    "www.statmt.org/wmt14/training-parallel-nc-v9.tgz": ("training/news-commentary-v9", "fr"),
    "data.statmt.org/wmt16/translation-task/training-parallel-ep-v8.tgz": ("training-parallel-ep-v8/europarl-v8", "ro"),
}


@route("|".join(map(re.escape, WMT)))
def _(address):
    stem, others = WMT[address]
    return tgz_of(
        {
            name: data
            for x in others.split()
            for name, data in sides(f"{stem}.{x}-en.{{}}", [x, "en"], address + x).items()
        }
    )


@route(r"www\.statmt\.org/wmt10/training-giga-fren\.tar")
def _(address):
    return tar_of(
        {name: gz(data) for name, data in sides("giga-fren.release2.fixed.{}.gz", ["en", "fr"], address).items()}
    )


@route(r"data\.statmt\.org/wmt19/translation-task/dev\.tgz")
def _(_):
    members = sides("dev/newstest2012.{}", ["en", "es", "fr"], "2012") | sides(
        "dev/newstest2013.{}", ["en", "es", "fr"], "2013"
    )
    for stem in "newstest2014-fr newsdev2016-ro newstest2016-ro newstest2016-tr newstest2017-tr".split():
        members |= {
            f"dev/{stem}en-src.{stem[-2:]}.sgm": sgml(stem[-2:], stem),
            f"dev/{stem}en-ref.en.sgm": sgml("en", stem),
        }
    return tgz_of(members)


@route(
    r"raw\.githubusercontent\.com/facebookresearch/flores/a6c830c\w+/previous_releases/floresv1/data/(wikipedia_en_ne_si_test_sets)\.tgz"
)
def _(_, folder):
    stems = [
        f"{folder}/wikipedia.{split}.{other}-en." for split in ("dev", "devtest", "test") for other in ("ne", "si")
    ]
    return tgz_of({stem + language: text(language, stem) for stem in stems for language in (stem[-6:-4], "en")})


@route(r"dl\.fbaipublicfiles\.com/nllb/flores200_dataset\.tar\.gz")
def _(_):
    return tgz_of(
        {
            f"./flores200_dataset/{split}/{code}_Latn.{split}": text(THREE[code], split)
            for split in ("dev", "devtest")
            for code in ("eng", "eus")
        }
    )


@route(
    r"raw\.githubusercontent\.com/MicrosoftTranslator/NTREX/\w+/NTREX-128/newstest2019-(?:src\.(eng)|ref\.(eus))\.txt"
)
def _(_, source, reference):
    return text(THREE[source or reference], "ntrex").replace(b"\n", b"\r\n")


@route(r"cims\.nyu\.edu/~sbowman/multinli/multinli_1\.0\.zip")
def _(address):
    labels = ["-", *["entailment", "neutral", "contradiction"] * ROWS]
    train = json_lines(
        {"sentence1": line, "sentence2": line[:20], "gold_label": label}
        for line, label in zip(sentences("en", address), labels, strict=False)
    )
    return zip_of(
        {"multinli_1.0/multinli_1.0_train.jsonl": train, "__MACOSX/multinli_1.0/._multinli_1.0_train.jsonl": b"\0"}
    )


@route(
    HUB
    + r"(facebook/xnli/resolve/b8dd5d7|google-research-datasets/paws-x/resolve/4cd8187)\w+/(\w\w)/(?:train|validation|test)-00000-of-00001\.parquet"
)
def _(address, repository, language):
    first, second = sentences(language, address), sentences(language, address + "2")
    if "xnli" in repository:
        return parquet(premise=first, hypothesis=second, label=[n % 3 for n in range(ROWS)])
    return parquet(
        id=range(ROWS),
        sentence1=first,
        sentence2=second if language == "en" else ["NS", *second[1:]],
        label=[n % 2 for n in range(ROWS)],
    )


@route(r"huggingface\.co/aubmindlab/bert-base-arabertv02/resolve/main/vocab\.txt")
def _(address):
    characters = [*map(chr, range(0x621, 0x64B)), *map(chr, range(33, 127))]
    return lines(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", "[رابط]", *characters, *(f"##{c}" for c in characters)])


@route(r"storage\.googleapis\.com/tydiqa/v1\.1/tydiqa-goldp-v1\.1-(?:train|dev)\.json")
def _(address):
    return squad({"english": "en", "arabic": "ar"}, address)


@route(r"raw\.githubusercontent\.com/husseinmozannar/SOQAL/\w+/data/(?:arcd-train|arcd-test|Arabic-SQuAD)\.json")
def _(address):
    return squad({"1": "ar"}, address)


@route(
    r"dl\.fbaipublicfiles\.com/fasttext/supervised-models/lid\.176\.(?:ftz|bin)|dl\.fbaipublicfiles\.com/nllb/lid/lid218e\.bin|huggingface\.co/cis-lmu/glotlid/resolve/main/model_v3\.bin"
)
def _(address):
    """It knows each language by the code that begins its sentences, under that model's own labels."""
    labels = {language: language for language in PAPER} if "176" in address else {"en": "eng_Latn", "eu": "eus_Latn"}
    with TemporaryDirectory() as folder:
        (path := Path(folder) / "model").write_bytes(
            lines([f"__label__{label} {language}" for language, label in labels.items()] * 50)
        )
        fasttext.train_supervised(str(path), dim=20, epoch=30, lr=1, thread=1, bucket=0, verbose=0).save_model(
            str(path)
        )
        return path.read_bytes()
