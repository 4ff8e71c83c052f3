"""A build that draws on an earlier one equals a build from nothing, and works only on what is new."""

import json
import random
import shutil
from collections import Counter
from dataclasses import replace
from threading import Semaphore

import polars as pl
import pytest

from corpora import clean, judge, read, tokenize, writers
from corpora.demo.files import generate
from corpora.demo.world import World
from corpora.filters.language_id import LanguageCheck
from corpora.hashes import LOW, checks, identities, order_hashes
from corpora.settings import WorldSettings
from dictionaries import lexicon  # noqa: F401  (before `encode` is replaced, so that its calls are not counted)
from flows import data_graph, token_graph
from flows.history import remember
from storage import parallel
from storage.workspace import Workspace
from tests.support import Project, bitext, dictionary, mono

MENUS = ["Home | About | Contact", "All rights reserved by the owners"]


class Corpus(Project):
    """Files that come and go, with copies, foreign rows, leaks, menus and misaligned pairs."""

    def __init__(self, folder, generated):
        super().__init__(folder)
        self.world, self.random, self.generated = World(WorldSettings().seed), random.Random(0), generated
        self.documents, self.web, self.crawl = [], {}, {}
        self.keys = {"filters": {"language_id": {"model": generated / "lid.bin"}}, "tokenizer": {"vocab_size": 340}}
        self.hold_out()
        for n in range(3):
            self.add(n)

    def hold_out(self):
        self.test = self.world.pairs("en", "ru", 5)
        self.test[0] = (self.documents[3].split("\n")[0], "в г") if self.documents else self.test[0]
        path = self.write("test.tsv", ["\t".join(pair) for pair in self.test])
        task = {"name": "toy", "kind": "translation", "languages": ["en", "ru"], "valid": path, "test": path}
        self.keys["tasks"] = [{**task, "train_on_sources": True}]

    def add(self, name, size=60, menu=MENUS[0]):
        world, pick = self.world, self.random
        documents = ["\n".join(world.documents("en", 3)) for _ in range(size)]
        documents += [f"{menu}\n{text}" for text in world.documents("en", size // 4)]
        documents += [*world.documents("ru", 2), f"{documents[0]} Again.", f"{self.test[1][0]} Yes.", f"{menu}\n{menu}"]
        documents += pick.sample(self.documents, min(len(self.documents), 3))
        self.documents += documents
        self.write(f"web/{name}.jsonl", [json.dumps({"text": text}) for text in documents])
        pairs = world.pairs("en", "ru", 2 * size)
        pairs += [(source, pick.choice(pairs)[1]) for source, _ in pairs[: size // 3]]
        pairs += [*world.pairs("hi", "ru", 2), pairs[0], self.test[2], (" ".join(documents[1].split()), "Ба ва.")]
        self.write(f"crawl/{name}.tsv", ["\t".join(pair) for pair in pairs])

    def without_pairs(self):
        self.crawl = None
        del self.keys["tasks"]

    def remove(self, name):
        for path in self.folder.glob(f"*/{name}.*"):
            path.unlink()

    def build(self):
        """As the flow does, it records what each step was built from."""
        origins, run = {}, Workspace.run
        rules = {"filters": {"rules": {"min_script_share": 0}}}
        sources = [
            mono("web") | rules | self.web,
            bitext("crawl/*.tsv", ("en", "ru")) | rules | (self.crawl or {}),
            dictionary(self.generated / "en-ru.txt", ("en", "ru"), filters="none"),
        ]
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(Workspace, "run", lambda self, s: origins.update({s.label: s.origin()}) or run(self, s))
            result = self.prepare(
                sources[:1] if self.crawl is None else sources, "snapshot", {"accept_loss": True}, **self.keys
            )
        remember(Workspace(self.home), "mine", origins)
        return result

    def check(self, refreshed=None):
        """The snapshot's id covers every byte and fact of its outputs."""
        refreshed = refreshed or self.build()
        for stage in ("clean", "tokenize"):
            shutil.rmtree(self.home / "outputs" / stage)
        assert self.build()["snapshot"] == refreshed["snapshot"]
        return refreshed


@pytest.fixture(scope="module")
def generated(tmp_path_factory):
    generate(folder := tmp_path_factory.mktemp("generated"), WorldSettings())
    return folder


@pytest.fixture
def corpus(tmp_path, generated, monkeypatch):
    monkeypatch.setattr(writers, "FILE_BYTES", 40_000)
    monkeypatch.setattr(tokenize, "SLICE_BYTES", 15_000)
    monkeypatch.setattr(clean, "BYTES_PER_RUN", 1)
    monkeypatch.setattr(clean, "BUCKET_BYTES", 50_000)
    monkeypatch.setattr(parallel, "_free_cores", Semaphore(0))
    return Corpus(tmp_path, generated)


@pytest.fixture
def work(monkeypatch):
    """How many texts each costly function has been given."""
    counted = Counter()

    def count(owner, name, size):
        function = getattr(owner, name)
        monkeypatch.setattr(owner, name, lambda *given: counted.update({name: size(*given)}) or function(*given))

    count(LanguageCheck, "findings", lambda _, text: len(text))
    count(judge, "is_contaminated", lambda sides, _: len(sides[0]))
    count(judge, "signatures", lambda text, _: len(text.offsets) - 1)
    count(tokenize, "encode", lambda _, texts: len(texts))
    return counted


def test_files_that_come_change_and_go(corpus):
    first = corpus.build()["sources"]
    assert set(first[0]["dropped"]) >= {"boilerplate", "contaminated", "language", "duplicate", "near_duplicate"}
    assert set(first[1]["dropped"]) >= {"contaminated", "length_ratio", "misaligned", "duplicate"}
    corpus.add("more", 10)
    corpus.check()
    corpus.add(1, menu=MENUS[1])
    corpus.check()
    corpus.remove(0)
    corpus.remove(2)
    corpus.check()


def test_caps_that_move_and_buckets_of_another_width(corpus, monkeypatch):
    corpus.build()
    for n, (cap, cores) in enumerate([(20_000, 1), (40_000, 2)]):
        corpus.web = corpus.crawl = {"cap": cap}
        corpus.add(f"more-{n}", 5)
        monkeypatch.setattr(clean, "cores", lambda cores=cores: cores)
        refreshed = corpus.build()
        monkeypatch.setattr(clean, "cores", lambda cores=cores: 3 - cores)
        corpus.check(refreshed)


@pytest.mark.parametrize(
    "change",
    [
        lambda corpus: corpus.keys["filters"]["language_id"].update(min_characters=500),
        lambda corpus: corpus.keys.update(tokenizer={"vocab_size": 330}),
        lambda corpus: corpus.keys.update(validation={"share": 0.4}),
        lambda corpus: corpus.crawl.update(languages=["ru", "en"], columns=[1, 0]),
        lambda corpus: corpus.hold_out(),
    ],
    ids=["language id", "tokenizer", "validation", "sides", "held-out text"],
)
def test_other_settings_and_inputs(corpus, change):
    before = corpus.build()["snapshot"]
    change(corpus)
    assert corpus.check()["snapshot"] != before


def test_rows_whose_menu_is_no_longer_boilerplate(corpus):
    corpus.without_pairs()
    corpus.keys["filters"]["boilerplate"] = {"min_documents": 40}
    assert "boilerplate" in corpus.build()["sources"][0]["dropped"]
    corpus.remove(0)
    assert "boilerplate" not in corpus.check()["sources"][0]["dropped"]


def test_pairs_that_part_at_another_place_have_other_keys():
    rows = pl.DataFrame({"source": ["a\0b", "a"], "target": ["c", "b\0c"]})
    rows = rows.with_columns(**order_hashes(identities(rows, rows.columns, ["de", "en"])))
    assert (rows[LOW].n_unique(), checks(rows, "source", rows["source"]).n_unique()) == (1, 2)


def test_only_new_rows_are_worked_on(corpus, work, monkeypatch):
    corpus.crawl = {"filters": {"alignment": None}}  # its calibration identifies a sample's languages
    corpus.build()
    first = work.copy()
    work.clear()
    corpus.add("more", 3)
    corpus.build()
    assert len(first) == 4
    assert all(0 < work[name] < first[name] / 10 for name in first), (work, first)
    work.clear()
    for module, name in ((data_graph, "CLEAN"), (token_graph, "TOKENIZE")):
        monkeypatch.setattr(module, name, replace(getattr(module, name), version=0))
    corpus.build()
    assert all(work[name] >= first[name] for name in first), (work, first)


def test_helpers_recall_too(corpus, monkeypatch):
    corpus.without_pairs()
    monkeypatch.setattr(read, "ordered_map", map)
    corpus.build()
    corpus.add("more", 100)
    with monkeypatch.context() as patch:
        patch.setattr(parallel, "ALONE_SECONDS", 0)
        patch.setattr(parallel, "_free_cores", Semaphore(2))
        refreshed = corpus.build()
    corpus.check(refreshed)
