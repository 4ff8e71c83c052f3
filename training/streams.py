"""From token shards and weights to the batch maker's streams."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from corpora.languages import is_unspaced
from corpora.pieces import load_pieces
from corpora.shards import Split, read_tokens
from corpora.vocabulary import Vocabulary
from corpora.weights import normalised
from storage.errors import UserError
from storage.manifests import written_aside
from storage.steps import Output
from training.batches.blocks import pack
from training.batches.examples import ExampleMaker, Masking
from training.batches.lexicon import Lexicon
from training.batches.maker import BatchMaker, Noise, Part, Stream
from training.batches.masking import INSIDE_CHARACTER, INSIDE_WORD, WORD_START
from training.settings import Detection, NoiseSettings

RATE_SAMPLE_BLOCKS = 4096


@dataclass(frozen=True)
class Packing:
    cache: Path
    block_tokens: int
    max_sentences: int | None

    def part(self, tokens: Output, split: Split) -> tuple[Part, int]:
        """A source's blocks, in the order of its languages, and the number of pairs too long for one."""
        sides = [read_tokens(tokens, split, language) for language in tokens.facts["languages"]]
        path = self.cache / f"{tokens.digest}.{split}.{self.block_tokens}.{self.max_sentences}.index"
        if not path.exists():
            blocks, left_out = pack(sides[0], sides[1] if sides[1:] else None, self.block_tokens, self.max_sentences)
            with written_aside(path) as aside:
                aside.write_bytes(np.append(blocks, left_out).tobytes())
        stored = np.asarray(np.memmap(path, np.int64, mode="r"))
        return Part(sides[0], sides[-1], stored[:-1].reshape(-1, 2, 2)), int(stored[-1])

    def parts(self, sources: Sequence[Output], split: Split) -> tuple[dict[str, list[Part]], dict[str, int]]:
        """The parts of each language and direction, and the pairs that each direction leaves out."""
        parts: dict[str, list[Part]] = defaultdict(list)
        left_out: dict[str, int] = defaultdict(int)
        for tokens in sources:
            part, too_long = self.part(tokens, split)
            languages = tokens.facts["languages"]
            for order, directed in [(languages, part), (languages[::-1], part.reversed())][: len(languages)]:
                parts["-".join(order)].append(directed)
                left_out["-".join(order)] += too_long
        return parts, {name: count for name, count in left_out.items() if count}

    def epoch(self, sources: Sequence[Output]) -> tuple[int, int]:
        """Blocks and tokens in one pass over the sources."""
        parts = [part for group in self.parts(sources, "train")[0].values() for part in group]
        return sum(len(part.blocks) for part in parts), sum(int(np.diff(part.blocks[:, 1]).sum()) for part in parts)


def make_stream(
    task: str, subject: str, weight: float, parts: Sequence[Part], vocabulary: Vocabulary, noise: NoiseSettings
) -> Stream:
    """`subject` is a language or a direction."""
    source, target = subject.split("-")[0], subject.split("-")[-1]
    return Stream(
        f"{task}/{subject}",
        weight,
        parts,
        vocabulary.tag(source),
        vocabulary.tag(target),
        unspaced=is_unspaced(source),
        permute=noise.permute if source == target else noise.permute_bitext,
        lexicon_language=vocabulary.languages.index(source) if task == "dict" else -1,
    )


def pretraining_streams(
    parts: Mapping[str, Sequence[Part]],
    weights: Mapping[str, Mapping[str, float]],
    vocabulary: Vocabulary,
    noise: NoiseSettings,
    dictionary_languages: Sequence[str],
) -> list[Stream]:
    """A language without entries leaves the dictionary task, whose weight goes to the others."""
    covered = {language: share for language, share in weights["languages"].items() if language in dictionary_languages}
    within = {"mono": weights["languages"], "dict": normalised(covered), "bitext": weights["directions"]}
    return [
        make_stream(task, subject, weights["tasks"][task] * share, parts[subject], vocabulary, noise)
        for task, shares in within.items()
        for subject, share in shares.items()
        if weights["tasks"][task] * share
    ]


def encoder_examples(
    objective: str, parts: Mapping[str, Sequence[Part]], weights: Mapping[str, float], masking: Masking, seed: int
) -> ExampleMaker | None:
    """None if the languages have no blocks."""
    streams = [Stream(f"{objective}/{name}", weight, parts[name], 0, 0) for name, weight in weights.items()]
    wanted = [stream for stream in streams if stream.weight and stream.size]
    return ExampleMaker(BatchMaker(wanted, None, seed), masking, seed) if wanted else None


def load_masking(objective: str, detection: Detection, tokenizer: Output, block_tokens: int) -> Masking:
    """ELECTRA masks 85% of the picked tokens. BERT masks 80%, and makes 10% random."""
    ids, shares = tokenizer.facts["special_ids"], (0.8, 0.1) if objective == "mlm" else (0.85, 0.0)
    return Masking(
        ids["cls"], ids["sep"], ids["mask"], tokenizer.facts["pieces"], block_tokens, detection.mask_ratio, *shares
    )


def require_blocks(streams: Sequence[Stream], block_tokens: int) -> None:
    for stream in streams:
        if not stream.size:
            raise UserError(
                f"No pair of {stream.name} fits a block of {block_tokens} tokens. "
                "Raise `pretraining.block_tokens` or `tokenizer.vocab_size`."
            )


def load_noise(settings: NoiseSettings, tokenizer: Output, lexicon: Output | None) -> Noise:
    vocabulary = Vocabulary.of(tokenizer)
    kinds = np.full(vocabulary.size, WORD_START, np.uint8)
    for n, piece in enumerate(load_pieces(tokenizer).spellings()):
        if piece and not piece.startswith(b" "):
            kinds[n] = INSIDE_CHARACTER if piece[0] >> 6 == 0b10 else INSIDE_WORD
    return Noise(
        kinds,
        settings.mask_ratio,
        settings.mean_span,
        settings.random_share,
        settings.replace_probability,
        Lexicon.load(lexicon.path) if lexicon else None,
        vocabulary.mask,
    )


def replacement_rates(maker: BatchMaker) -> dict[str, float]:
    """The share of each language's words that dictionary noise really replaces, in the run's first blocks."""
    batch = maker.batch(0, RATE_SAMPLE_BLOCKS)
    counts = {stream.name: batch.replacements[batch.streams == n].sum(0) for n, stream in enumerate(maker.streams)}
    return {name.partition("/")[2]: round(float(done / words), 4) for name, (words, done) in counts.items() if words}
