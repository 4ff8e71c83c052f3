"""MBart's and BART's forward pass without padding."""

from typing import Any

import torch
from torch import Tensor, nn

from training.attention import Attention, Packed
from training.dropout import dropout
from training.layers import NOTHING, Layers, Rows

POSITION_OFFSET = 2


class Forward(Layers):
    """For transformers' `MBartModel`, which normalises before each part of a layer, and `BartModel`, after it."""

    def encode(self, source: Packed) -> Tensor:
        hidden, own = self._embed(self.model.encoder, source), Attention(source, source, self.attention_dropout)
        hidden = self._stack(Forward._encoder_layer, self.model.encoder.layers, hidden, own)
        return self._finish(self.model.encoder, hidden)

    def decode(self, inputs: Packed, memory: Tensor, source: Packed) -> Tensor:
        hidden = self._embed(self.model.decoder, inputs)
        own = Attention(inputs, inputs, self.attention_dropout, causal=True)
        cross = Attention(inputs, source, self.attention_dropout)
        hidden = self._stack(Forward._decoder_layer, self.model.decoder.layers, hidden, own, cross, memory)
        return self._finish(self.model.decoder, hidden)

    def _encoder_layer(self, layer: Any, hidden: Tensor, own: Attention) -> Tensor:
        return self._feed(layer, self._attend(layer.self_attn_layer_norm, layer.self_attn, own, hidden))

    def _decoder_layer(self, layer: Any, hidden: Tensor, own: Attention, cross: Attention, memory: Tensor) -> Tensor:
        hidden = self._attend(layer.self_attn_layer_norm, layer.self_attn, own, hidden)
        return self._feed(layer, self._attend(layer.encoder_attn_layer_norm, layer.encoder_attn, cross, hidden, memory))

    def _finish(self, stack: Any, hidden: Tensor) -> Tensor:
        return stack.layer_norm(hidden) if self.model.config.model_type == "mbart" else hidden

    def _around(self, norm: nn.Module) -> tuple[nn.Module, nn.Module]:
        return (norm, NOTHING) if self.model.config.model_type == "mbart" else (NOTHING, norm)

    def _embed(self, stack: Any, packed: Packed) -> Tensor:
        words = Rows.apply(stack.embed_tokens.weight, packed.tokens)
        places = Rows.apply(stack.embed_positions.weight, packed.positions + POSITION_OFFSET)
        summed = torch.add(places, words, alpha=stack.embed_tokens.embed_scale)
        return dropout(stack.layernorm_embedding(summed), self.dropout)

    def _attend(
        self, norm: nn.Module, module: Any, attention: Attention, hidden: Tensor, memory: Tensor | None = None
    ) -> Tensor:
        before, after = self._around(norm)
        linears = module.q_proj, module.k_proj, module.v_proj, module.out_proj
        return after(self._mix(before, linears, module.num_heads, attention, hidden, memory))

    def _feed(self, layer: Any, hidden: Tensor) -> Tensor:
        before, after = self._around(layer.final_layer_norm)
        return after(self._widen(before, layer.fc1, layer.activation_fn, layer.fc2, hidden))
