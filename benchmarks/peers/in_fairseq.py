"""fairseq's side of the benchmark and of the tests. It runs in fairseq's environment: `FUNCTION JSON_ARGUMENTS`."""

import json
import sys
import time
from argparse import Namespace
from typing import Any

import numpy as np
import torch
from fairseq import checkpoint_utils, options, tasks
from fairseq.data import AppendTokenDataset, DenoisingDataset, Dictionary, PrependTokenDataset, TokenBlockDataset
from fairseq.data.data_utils import collate_tokens, load_indexed_dataset
from fairseq.data.encoders.utils import get_whole_word_mask
from fairseq.dataclass.utils import convert_namespace_to_omegaconf
from fairseq.tasks.translation import TranslationConfig, TranslationTask
from fairseq.trainer import Trainer


def denoising(folder: str, language: str, block_tokens: int, whole_words: bool, **noise: Any) -> DenoisingDataset:
    """As the task `multilingual_denoising` puts it together, with mBART's noise."""
    words = Dictionary.load(f"{folder}/dict.txt")
    lines, tag = load_indexed_dataset(f"{folder}/{language}/train", words), words.index(f"[{language}]")
    blocks = TokenBlockDataset(lines, lines.sizes, block_tokens - 2, words.pad(), tag, "complete")
    blocks = AppendTokenDataset(PrependTokenDataset(blocks, words.bos()), tag)
    pieces = Namespace(bpe="sentencepiece", sentencepiece_model=f"{folder}/sentencepiece.model")
    pieces.sentencepiece_enable_sampling, pieces.sentencepiece_alpha = False, None
    starts = get_whole_word_mask(pieces, words) if whole_words else None
    keys = {"mask": 0.35, "mask_random": 0.1, "insert": 0, "rotate": 0, "permute_sentences": 1, "poisson_lambda": 3.5}
    keys |= {"bpe": "sentencepiece", "replace_length": 1, "mask_length": "span-poisson", "eos": tag, **noise}
    return DenoisingDataset(blocks, blocks.sizes, words, words.index("<mask>"), starts, False, 1, **keys)


def noised(count: int, **keys: Any) -> list[list[list[int]]]:
    dataset = denoising(**keys)
    torch.manual_seed(1)
    items = (dataset[n % len(dataset)] for n in range(count))
    return [[item["source"].tolist(), item["target"].tolist()] for item in items]


def batch_rate(blocks: int, micro_blocks: int, **keys: Any) -> float:
    """Target tokens for each CPU second."""
    torch.set_num_threads(1)
    dataset, tokens, started = denoising(**keys), 0, time.process_time()
    for first in range(0, blocks, micro_blocks):
        tokens += dataset.collater([dataset[n % len(dataset)] for n in range(first, first + micro_blocks)])["ntokens"]
    return tokens / (time.process_time() - started)


def net_input(sources: list[Any], targets: list[Any]) -> dict[str, torch.Tensor]:
    source, target = ([torch.as_tensor(row).long() for row in side] for side in (sources, targets))
    return {
        "src_tokens": collate_tokens(source, 1),
        "src_lengths": torch.tensor(list(map(len, source))),
        "prev_output_tokens": collate_tokens(target, 1, move_eos_to_beginning=True),
    }


def logits(checkpoint: str, dictionary: str, added: list[str], sources: list[Any], targets: list[Any]) -> list[Any]:
    words = Dictionary.load(dictionary)
    for symbol in added:
        words.add_symbol(symbol)
    (model,), _ = checkpoint_utils.load_model_ensemble(
        [checkpoint], task=TranslationTask(TranslationConfig(), words, words)
    )
    return list(model.eval()(**net_input(sources, targets))[0].tolist())


def step_ends(arguments: list[str], batches: str, blocks: int, micro_blocks: int) -> list[float]:
    """The trainer of `fairseq-train`, on batches that are made beforehand and sorted by length, as its own are."""
    parsed = options.parse_args_and_arch(options.get_training_parser(), arguments)
    parsed.tpu = False  # the command line takes bf16 to mean a TPU, which fairseq-hydra-train does not
    config = convert_namespace_to_omegaconf(parsed)
    task = tasks.setup_task(config.task)
    trainer = Trainer(config, task, task.build_model(config.model), task.build_criterion(config.criterion))
    stored, steps, ends = np.load(batches), [], []
    sources, targets = (np.split(stored[side], stored[f"{side}_offsets"][1:-1]) for side in ("source", "target"))
    for first in range(0, len(sources), blocks):
        rows = sorted(range(first, first + blocks), key=lambda row: len(targets[row]))
        parts = [rows[n : n + micro_blocks] for n in range(0, blocks, micro_blocks)]
        steps.append(
            [
                {
                    "net_input": net_input([sources[n] for n in part], [targets[n] for n in part]),
                    "target": collate_tokens([torch.tensor(targets[n]).long() for n in part], 1),
                    "ntokens": sum(len(targets[n]) for n in part),
                }
                for part in parts
            ]
        )
    for samples in steps:
        trainer.train_step(samples, raise_oom=True)
        ends.append(time.perf_counter())
    return ends


if __name__ == "__main__":
    print(json.dumps(globals()[sys.argv[1]](**json.loads(sys.argv[2]))))
