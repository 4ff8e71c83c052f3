"""A look at the batches before any training: the lexicon's coverage, and noised examples. Neither needs torch."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from corpora.pieces import load_pieces, open_tokenizer
from corpora.shards import read_tokens
from corpora.vocabulary import EOS, SPECIAL_TEXTS, Vocabulary
from storage.settings import Settings
from storage.steps import Output
from training.batches.blocks import Tokens, pack
from training.batches.examples import ORIGINAL, SHOWN, ExampleMaker
from training.batches.maker import BatchMaker, Part, Stream
from training.settings import Detection, NoiseSettings
from training.streams import load_masking, load_noise, make_stream, replacement_rates

SAMPLE_SENTENCES, SAMPLE_TOKENS = 5000, 10**6
BLOCK_TOKENS = 128


def _streams(
    tasks: Sequence[str], sources: Sequence[Output], vocabulary: Vocabulary, noise: NoiseSettings, sentences: int | None
) -> list[Stream]:
    """Over the start of each source, which is a uniform sample of it."""
    parts: dict[str, list[Part]] = {}
    for source in sources:
        sides = [read_tokens(source, "train", language)[:SAMPLE_TOKENS] for language in source.facts["languages"]]
        ends = [np.flatnonzero(side == EOS)[:SAMPLE_SENTENCES] + 1 for side in sides]
        if whole := min(map(len, ends)):
            first, *second = (side[: end[whole - 1]] for side, end in zip(sides, ends, strict=True))
            blocks, _ = pack(first, second[0] if second else None, BLOCK_TOKENS, sentences)
            parts.setdefault("-".join(source.facts["languages"]), []).append(
                Part(first, (second or [first])[0], blocks)
            )
    streams = [
        make_stream(task, subject, 1, parts[subject], vocabulary, noise)
        for task in tasks
        for subject in parts
        if ("-" in subject) == (task == "bitext")
    ]
    return [stream for stream in streams if stream.size]


def measure_coverage(
    folder: Path, settings: Settings, tokenizer: Output, sources: Sequence[Output], lexicon: Output
) -> dict[str, Any]:
    """The share of each language's running words that have an entry."""
    always = NoiseSettings(replace_probability=1)
    streams = _streams(["dict"], sources, Vocabulary.of(tokenizer), always, None)
    return {
        "coverage": replacement_rates(BatchMaker(streams, load_noise(always, tokenizer, lexicon), 0)) if streams else {}
    }


def noised_examples(
    noise: NoiseSettings, tokenizer: Output, sources: Sequence[Output], lexicon: Output | None
) -> list[dict[str, str]]:
    """One short block for each objective in each language or pair."""
    vocabulary, model = Vocabulary.of(tokenizer), load_pieces(tokenizer)
    names = SPECIAL_TEXTS, vocabulary.added_tokens()

    def spell(tokens: Tokens) -> str:
        special = (tokens < len(names[0])) | (tokens >= vocabulary.pieces)
        runs = np.split(tokens, np.flatnonzero(special | np.roll(special, 1))[1:])
        words = [
            names[0][run[0]]
            if run[0] < len(names[0])
            else names[1][run[0] - vocabulary.pieces]
            if run[0] >= vocabulary.pieces
            else model.decode(run.tolist())
            for run in runs
        ]
        return " ".join(words)

    covered, loaded = lexicon.facts["entries"] if lexicon else {}, load_noise(noise, tokenizer, lexicon)
    examples = []
    for stream in _streams(["mono", "dict", "bitext"], sources, vocabulary, noise, 2):
        if not stream.name.startswith("dict/") or stream.name.removeprefix("dict/") in covered:
            batch = BatchMaker([stream], loaded, 1).batch(0, 1)
            examples.append(
                {"stream": stream.name, "source": spell(batch.source.tokens), "target": spell(batch.target.tokens)}
            )
    return examples


def masked_examples(detection: Detection, tokenizer: Output, sources: Sequence[Output]) -> list[dict[str, str]]:
    """One short block in each language, as the generator sees it."""
    masking, model = load_masking("detection", detection, tokenizer, BLOCK_TOKENS), open_tokenizer(tokenizer.path)
    examples = []
    for stream in _streams(["detection"], sources, Vocabulary.of(tokenizer), NoiseSettings(), 2):
        rows = ExampleMaker(BatchMaker([stream], None, 1), masking, 1).batch(0, 1)[0].tokens
        source, target = (model.decode(rows[:, side].tolist(), skip_special_tokens=False) for side in (SHOWN, ORIGINAL))
        examples.append({"stream": stream.name, "source": source, "target": target})
    return examples
