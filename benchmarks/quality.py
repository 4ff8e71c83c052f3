"""What the default filters keep and drop: clean translations, planted noise, and ParaCrawl pairs that people judged."""

import random
import statistics
from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import polars as pl

from benchmarks.direct import run_recipe
from benchmarks.setup import DATA, LID, muse, ntrex, real_pairs, text_lines, web_documents, write_recipe
from corpora.filters.alignment import WEIGHTS, PairScorer
from corpora.filters.language_id import LanguageCheck
from corpora.filters.settings import Alignment, LanguageId
from corpora.text import normalise
from corpora.word_lists import word_pairs
from storage.steps import File

NOISE = 0.2
OTHER_LISTS = {"ur": "other/en-ur.txt.xz", "ro": "freedict/en-ro.txt", "sw": "freedict/en-sw.txt"}


class Bench:
    def __init__(self, folder: Path) -> None:
        self.folder = folder

    def prepare(self, language: str, sources: list[dict[str, Any]]) -> dict[str, Any]:
        """With every default, and whichever word list there is for the language, however small."""
        words = {"kind": "dictionary", "languages": ["en", language]}
        terms = DATA / f"dictionaries/tico19-terms/g_en_{language}.csv"
        if language in muse() or language in OTHER_LISTS:
            sources = [
                *sources,
                {**words, "path": muse().get(language) or DATA / "dictionaries" / OTHER_LISTS[language]},
            ]
        elif terms.exists():
            sources = [*sources, {**words, "path": terms, "field": ["sourceString", "targetString"]}]
        recipe = write_recipe(
            "quality", languages=["en", language], sources=sources, filters={"language_id": {"model": LID}}
        )
        return run_recipe(recipe, self.folder / "home")

    def kept(self, language: str, pairs: Sequence[tuple[str, str]]) -> np.ndarray:
        """Which of the pairs survive. An exact copy of a kept pair counts as kept."""
        pl.DataFrame(pairs, ["en", language], orient="row").with_row_index("id").write_parquet(
            path := self.folder / "pairs.parquet"
        )
        source = self.prepare(
            language, [{"kind": "bitext", "languages": ["en", language], "path": path, "keep": "id"}]
        )["sources"][0]
        survivors = {pairs[n] for shard in source["shards"] for n in pl.read_ipc(shard)["id"]}
        return np.array([pair in survivors for pair in pairs])

    def with_noise(self, news: dict[str, list[str]], language: str, kind: str) -> dict[str, float]:
        pick, own = random.Random(f"{language} {kind}"), news[language]
        wrong = np.array([pick.random() < NOISE for _ in own])
        others = [other for other in news if other not in (language, "ti")]
        swap = {
            "random": lambda n: own[(n + pick.randrange(1, len(own))) % len(own)],
            "next_line": lambda n: own[(n + 1) % len(own)],
            "other_language": lambda n: news[pick.choice(others)][n],
        }[kind]
        kept = self.kept(language, [(news["en"][n], swap(n) if wrong[n] else own[n]) for n in range(len(own))])
        return {"noise_dropped": 1 - kept[wrong].mean(), "true_kept": kept[~wrong].mean()}

    def judged_terms(self, path: Path) -> tuple[np.ndarray, np.ndarray]:
        """The pair score's terms for a file's V, F, A and L rows, and which are V or F. Calibration sees no label."""
        language, rows = path.name[13:15], [line.split("\t") for line in text_lines(path)]
        random.Random(0).shuffle(rows)
        sides = [normalise(pl.Series([row[column] for row in rows]), keep_lines=False) for column in (2, 3)]
        labels = np.array([row[7 if path.name.startswith("v3") else 5] for row in rows])
        (words,) = word_pairs(list(self.prepare(language, [])["outputs"]["text"].values()))
        doubts = [
            LanguageCheck(File(LID, "", ""), LanguageId(), code).doubts(side)[0]
            for code, side in zip(words, sides, strict=True)
        ]
        terms = PairScorer.calibrated(sides, doubts, list(words.values()), Alignment().max_true_loss).terms(
            sides, doubts
        )
        judged = np.isin(labels, ["V", "F", "A", "L"])
        return np.stack([terms[name] for name in WEIGHTS], 1)[judged], np.isin(labels, ["V", "F"])[judged]


def auc(scores: np.ndarray, good: np.ndarray) -> float:
    return float((pl.Series(scores).rank().to_numpy()[good].mean() - (good.sum() + 1) / 2) / (~good).sum())


def fit(files: Sequence[tuple[np.ndarray, np.ndarray]]) -> np.ndarray:
    """Logistic regression by Newton's method, with every file and class weighing the same."""
    terms, good = (np.concatenate(part) for part in zip(*files, strict=True))
    weight = np.concatenate([np.where(labels, 1 / labels.sum(), 1 / (~labels).sum()) for _, labels in files])
    terms, found = np.c_[terms, np.ones(len(terms))], np.zeros(terms.shape[1] + 1)
    for _ in range(15):
        chance = 1 / (1 + np.exp(-terms @ found))
        found += np.linalg.solve(
            (terms.T * weight * chance * (1 - chance)) @ terms, terms.T @ (weight * (good - chance))
        )
    return found[:-1]


def paracrawl(bench: Bench) -> dict[str, Any]:
    paths = [path for path in sorted(DATA.glob("labelled/paracrawl/*.en-*")) if path.name[13:15] in muse()]
    files = [bench.judged_terms(path) for path in paths]
    held_out = [auc(terms @ fit(files[:n] + files[n + 1 :]), good) for n, (terms, good) in enumerate(files)]
    return {
        "weights_fitted_on_the_other_files": summary(
            {path.name[:15]: value for path, value in zip(paths, held_out, strict=True)}
        ),
        "shipped_weights": summary(
            {
                path.name[:15]: auc(terms @ list(WEIGHTS.values()), good)
                for path, (terms, good) in zip(paths, files, strict=True)
            }
        ),
    }


def other_clean_sets(bench: Bench) -> dict[str, float]:
    tatoeba = [tuple(line.split("\t")) for line in text_lines(DATA / "parallel/tatoeba-anki/ara.txt.xz")]
    tanaka = list(
        zip(
            *(text_lines(DATA / f"parallel/tanaka-enja/train.{code}.xz")[:10_000] for code in ("en", "ja")), strict=True
        )
    )
    found = {
        "bible_and_captions de": bench.kept("de", real_pairs()[::8]).mean(),
        "tatoeba ar": bench.kept("ar", tatoeba).mean(),
    }
    found["tanaka ja"] = bench.kept("ja", tanaka).mean()
    files = [(f"tico19 {path.name[7:9]}", {"path": path}) for path in sorted(DATA.glob("parallel/tico19/*"))]
    flores = next(DATA.glob("parallel/flores-v1/*"))
    files += [
        (f"flores {code}", {"path": flores, "member": [f"*.devtest.{code}-en.en", f"*.devtest.{code}-en.{code}"]})
        for code in ("ne", "si")
    ]
    for name, keys in files:
        source = bench.prepare(name[-2:], [{"kind": "bitext", "languages": ["en", name[-2:]], **keys}])["sources"][0]
        found[name] = source["rows_kept"] / (source["rows_read"] - source["dropped"].get("duplicate", 0))
    return found


def sampling_agreement() -> float:
    """How often reading a sample of a document decides as reading all of it does, with a tenth in another language."""
    documents, pick, same = web_documents(), random.Random(0), []
    for language, texts in documents.items():
        text = pl.Series(
            [pick.choice(documents[pick.choice(list(documents))]) if pick.random() < 0.1 else own for own in texts]
        )
        checks = [
            LanguageCheck(File(LID, "", ""), settings, language)
            for settings in (LanguageId(), LanguageId(max_characters=10**6, glance=0))
        ]
        part, whole = (check.doubts(text)[0] >= check.settings.min_confidence for check in checks)
        same.extend(part == whole)
    return round(float(np.mean(same)), 4)


def summary(values: dict[str, float]) -> dict[str, Any]:
    each = {name: round(float(value), 3) for name, value in values.items()}
    return {"mean": round(statistics.mean(each.values()), 3), "least": min(each.values()), "each": each}


def run() -> dict[str, Any]:
    news = ntrex()
    languages = [language for language in news if language != "en"]
    with TemporaryDirectory() as scratch:
        bench = Bench(Path(scratch))
        figures = {
            "ntrex_kept": summary(
                {code: bench.kept(code, list(zip(news["en"], news[code], strict=True))).mean() for code in languages}
            )
        }
        for kind, chosen in {"random": muse(), "next_line": muse(), "other_language": languages}.items():
            results = {language: bench.with_noise(news, language, kind) for language in chosen}
            figures[kind] = {
                key: summary({code: result[key] for code, result in results.items()})
                for key in ("noise_dropped", "true_kept")
            }
        figures |= {"other_clean_sets_kept": summary(other_clean_sets(bench)), "paracrawl_auc": paracrawl(bench)}
    return {**figures, "language_id_sampling_agreement": sampling_agreement()}
