"""Extractive question answering with transformers' linear span head, on any encoder."""

import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors import SafetensorError
from torch import Tensor
from torch.nn import functional
from transformers import AutoModelForQuestionAnswering

from corpora.pieces import normaliser_of, open_tokenizer
from corpora.vocabulary import TOKENIZER_JSON, copy_tokenizer
from storage.errors import UserError
from training.attention import Packed
from training.batches.blocks import Index
from training.classifying import logits_in_parts
from training.encoded import Encoded, fitting_length
from training.encoders import EncoderForward, is_bert_like
from training.hardware import Hardware
from training.models import SAFELY
from training.settings import Optimisation, Spans
from training.windows import Question, Windows


@dataclass(frozen=True)
class Answerer:
    model: Any
    tokenizer: Any
    normaliser: str | None
    spans: Spans

    @classmethod
    def load(cls, folder: Path, spans: Spans | None = None, new_head: bool = False) -> Answerer:
        """By default with the windows that it was fine-tuned on."""
        for name in (name for name in ("config.json", TOKENIZER_JSON) if not (folder / name).is_file()):
            raise UserError(f"{folder} has no {name}. Give a model folder that `paradise run` lists.")
        try:
            model, loading = AutoModelForQuestionAnswering.from_pretrained(
                folder, dtype=torch.float32, output_loading_info=True, **SAFELY
            )
        except (OSError, ValueError, SafetensorError) as error:
            raise UserError(f"{folder} cannot answer questions: {str(error).splitlines()[0]}") from None
        if loading["missing_keys"] and not new_head:
            raise UserError(f"{folder} is not fine-tuned to answer questions. Give the model of a `qa` task.")
        spans = spans or Spans(**getattr(model.config, "answering", {}))
        spans = Spans(**spans.part(Spans)).model_copy(
            update={"max_tokens": fitting_length(model.config, spans.max_tokens)}
        )
        return cls(model, open_tokenizer(folder), normaliser_of(folder), spans)

    def save(self, source: Path, folder: Path) -> None:
        """`source` is the folder that it started from."""
        self.model.config.answering = self.spans.model_dump()
        self.model.save_pretrained(folder)
        copy_tokenizer(source, folder)

    def windows(self, questions: Sequence[Question]) -> Windows:
        return Windows.of(questions, self.tokenizer, self.normaliser, self.spans)

    def inputs(self, encoded: Encoded, rows: Index, hardware: Hardware) -> Any:
        if not is_bert_like(config := self.model.config):
            return encoded.padded(rows, config)
        ids = encoded.ids.take(rows)
        lengths = np.diff(ids.offsets)
        cuts = hardware.attention_cuts(lengths, config.hidden_size // config.num_attention_heads)
        segments = encoded.segments.take(rows).tokens.astype(np.int64) * (config.type_vocab_size > 1)
        return Packed.of(ids, cuts), *map(torch.from_numpy, (segments, np.repeat(np.arange(len(rows)), lengths)))

    def logits(self, inputs: Any, settings: Optimisation | None, hardware: Hardware) -> Tensor:
        """[windows, tokens, start and end], with minus infinity at the padding."""
        with hardware.autocast():
            if isinstance(inputs, dict):
                output = self.model.train(settings is not None)(**inputs)
                both = torch.stack([output.start_logits, output.end_logits], 2).float()
                return both.masked_fill(inputs["attention_mask"][:, :, None] == 0, -torch.inf)
            rates = (settings.dropout, settings.attention_dropout, hardware.compiled) if settings else (0.0, 0.0, False)
            packed, segments, rows = inputs
            hidden = EncoderForward(self.model.base_model, *rates)(packed, segments)
        padded = hidden.new_full((len(packed.offsets) - 1, packed.longest, 2), -torch.inf)
        return padded.index_put((rows, packed.positions), self.model.qa_outputs(hidden))

    def answer(self, questions: Sequence[Question], hardware: Hardware) -> list[tuple[int, int]]:
        """In each context, the span whose start and end have the highest sum of logits in any window."""
        windows, longest = self.windows(questions), self.spans.max_answer
        scores, best = torch.empty(len(windows.lead)), torch.empty(len(windows.lead), dtype=torch.long)
        for rows, logits in logits_in_parts(self, windows.encoded, hardware):
            within = np.arange(logits.shape[1]) - windows.lead[rows, None]
            outside = torch.from_numpy((within < 0) | (within >= windows.count[rows, None]))
            starts, ends = logits.masked_fill(outside[:, :, None], -torch.inf).unbind(2)
            sums = starts[:, :, None] + functional.pad(ends, (0, longest - 1), value=-torch.inf).unfold(1, longest, 1)
            scores[rows], best[rows] = sums.flatten(1).max(1)
        spans, bounds = [], np.searchsorted(windows.question, np.arange(len(questions) + 1))
        for question, first, end in zip(questions, bounds[:-1], bounds[1:], strict=True):
            window = first + int(scores[first:end].argmax())
            start, length = divmod(int(best[window]), longest)
            found = windows.span(window, start, start + length) if scores[window].isfinite() else (0, 0)
            spans.append(_tidied(question.context, *found))
        return spans


def _tidied(context: str, start: int, end: int) -> tuple[int, int]:
    """Some tokenizers' offsets take in a space, or stop before a letter's marks."""
    while start < end < len(context) and unicodedata.category(context[end]) == "Mn":
        end += 1
    start = end - len(context[start:end].lstrip())
    return start, start + len(context[start:end].rstrip())
