"""Sentence classifiers: the paper's three heads on BART and mBART, and transformers' own on any other model."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from safetensors.torch import load_file, save_file
from torch import Tensor
from transformers import AutoModelForSequenceClassification
from transformers.models.mbart.modeling_mbart import MBartClassificationHead

from corpora.pieces import normaliser_of, open_tokenizer, prepared, set_template
from corpora.vocabulary import TOKENIZER_JSON, copy_tokenizer
from training.attention import Packed
from training.batches.blocks import Index
from training.batches.maker import Sequences
from training.batches.micro import shifted
from training.encoded import Encoded, fitting_length
from training.forward import Forward
from training.hardware import Hardware
from training.models import SAFELY
from training.settings import Head, Optimisation

HEAD_FILE = "head.safetensors"
"""Holds a head for which transformers has no class."""
ROWS_PER_CALL = 10_000
_SIDES = {"encoder-decoder": 2, "encoder": 1, "decoder": 1}

Text = str | tuple[str, str]


def frame_for_classifying(tokenizer: Any) -> None:
    set_template(tokenizer, "<s> $A </s>", "<s> $A </s> </s> $B </s>")


@dataclass(frozen=True)
class Classifier:
    model: Any
    tokenizer: Any
    normaliser: str | None = None

    @classmethod
    def new(cls, folder: Path, head: Head, labels: Sequence[str], seed: int) -> Classifier:
        torch.manual_seed(seed)
        names = {"id2label": dict(enumerate(labels)), "label2id": {label: n for n, label in enumerate(labels)}}
        classifier = cls._open(folder, **names, ignore_mismatched_sizes=True)
        if classifier.is_packed:
            classifier.model.config.head = head
            classifier._renew_head()
        return classifier

    @classmethod
    def load(cls, folder: Path) -> Classifier:
        classifier = cls._open(folder)
        if (folder / HEAD_FILE).exists():
            classifier._renew_head().load_state_dict(load_file(folder / HEAD_FILE))
        return classifier

    @classmethod
    def _open(cls, folder: Path, **options: Any) -> Classifier:
        model = AutoModelForSequenceClassification.from_pretrained(folder, **SAFELY, **options)
        classifier = cls(model, open_tokenizer(folder), normaliser_of(folder))
        if classifier.is_packed:
            frame_for_classifying(classifier.tokenizer)
        return classifier

    @property
    def is_packed(self) -> bool:
        """Whether it runs through our own forward pass, without padding, as every model with language tags does."""
        return hasattr(self.model.config, "starts_with_bos")

    @property
    def head(self) -> Head:
        return getattr(self.model.config, "head", "decoder")

    def _renew_head(self) -> Any:
        config = self.model.config
        width = _SIDES[self.head] * config.d_model
        self.model.classification_head = head = MBartClassificationHead(width, width, config.num_labels, 0.0)
        for layer in (head.dense, head.out_proj):
            torch.nn.init.normal_(layer.weight, std=config.init_std)
            torch.nn.init.zeros_(layer.bias)
        return head

    def save(self, source: Path, folder: Path) -> None:
        """`source` is the folder that it started from."""
        if self.is_packed and self.head != "decoder":
            self.model.model.save_pretrained(folder)
            save_file(self.model.classification_head.state_dict(), folder / HEAD_FILE)
        else:
            self.model.save_pretrained(folder)
        copy_tokenizer(source, folder)
        self.tokenizer.no_truncation()
        self.tokenizer.save(str(folder / TOKENIZER_JSON))

    def encode(self, texts: Sequence[Text], max_tokens: int) -> Encoded:
        """A row that is too long loses the end of its longer text."""
        self.tokenizer.enable_truncation(fitting_length(self.model.config, max_tokens))
        if self.normaliser:
            sides = [texts] if isinstance(texts[0], str) else zip(*texts, strict=True)
            first_side, *second = (prepared(self.normaliser, list(map(str, side))) for side in sides)
            texts = list(zip(first_side, second[0], strict=True)) if second else first_side
        ids, segments = [], []
        for first in range(0, len(texts), ROWS_PER_CALL):
            for encoding in self.tokenizer.encode_batch_fast(texts[first : first + ROWS_PER_CALL]):
                ids.append(np.array(encoding.ids, np.int32))
                segments.append(np.array(encoding.type_ids, np.int32))
        return Encoded(Sequences.join(ids), Sequences.join(segments))

    def inputs(self, encoded: Encoded, rows: Index, hardware: Hardware) -> Any:
        config = self.model.config
        if not self.is_packed:
            return encoded.padded(rows, config)
        ids = encoded.ids.take(rows)
        cuts = hardware.attention_cuts(np.diff(ids.offsets), config.d_model // config.encoder_attention_heads)
        return Packed.of(ids, cuts), Packed.of(shifted(ids), cuts)

    def logits(self, inputs: Any, settings: Optimisation | None, hardware: Hardware) -> Tensor:
        """A model that is not packed has its own rates of dropout."""
        with hardware.autocast():
            if not self.is_packed:
                return self.model.train(settings is not None)(**inputs).logits.float()
            rates = (settings.dropout, settings.attention_dropout, hardware.compiled) if settings else (0.0, 0.0, False)
            forward, (source, rotated) = Forward(self.model.model, *rates), inputs
            memory, offsets, features = forward.encode(source), source.offsets.long(), []
            if self.head != "decoder":
                features.append(memory[offsets[:-1]])
            if self.head != "encoder":
                features.append(forward.decode(rotated, memory, source)[offsets[1:] - 1])
            return self.model.classification_head.eval()(torch.cat(features, 1)).float()
