"""The forward pass of ELECTRA, BERT and RoBERTa without padding."""

from typing import Any

from torch import Tensor

from training.attention import Attention, Packed
from training.dropout import dropout
from training.layers import NOTHING, Layers, Rows


def is_bert_like(config: Any) -> bool:
    absolute = getattr(config, "position_embedding_type", "absolute") == "absolute"
    return config.model_type in ("electra", "bert", "roberta", "xlm-roberta") and absolute and not config.is_decoder


class EncoderForward(Layers):
    def __call__(self, packed: Packed, segments: Tensor) -> Tensor:
        tables = self.model.embeddings
        first_position = getattr(tables, "padding_idx", -1) + 1  # RoBERTa counts on from its padding
        hidden = Rows.apply(tables.word_embeddings.weight, packed.tokens)
        hidden = hidden + Rows.apply(tables.position_embeddings.weight, packed.positions + first_position)
        hidden = hidden + Rows.apply(tables.token_type_embeddings.weight, segments)
        hidden = getattr(self.model, "embeddings_project", NOTHING)(dropout(tables.LayerNorm(hidden), self.dropout))
        attention = Attention(packed, packed, self.attention_dropout)
        return self._stack(EncoderForward._layer, self.model.encoder.layer, hidden.float(), attention)

    def _layer(self, layer: Any, hidden: Tensor, attention: Attention) -> Tensor:
        own, joined, wide, output = layer.attention.self, layer.attention.output, layer.intermediate, layer.output
        linears = own.query, own.key, own.value, joined.dense
        hidden = joined.LayerNorm(self._mix(NOTHING, linears, own.num_attention_heads, attention, hidden))
        return output.LayerNorm(self._widen(NOTHING, wide.dense, wide.intermediate_act_fn, output.dense, hidden))
