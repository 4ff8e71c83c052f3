"""How fairseq names an mBART's shape and weights."""

from collections.abc import Mapping
from typing import Any

from storage.errors import UserError

EMBEDDINGS = ("encoder.embed_tokens.weight", "decoder.embed_tokens.weight", "decoder.output_projection.weight")
"""One matrix, under three names."""
SIDES = ("encoder", "decoder")
ACTIVATIONS = {"gelu": "gelu", "relu": "relu", "gelu_new": "gelu_accurate"}
"""From transformers' names to fairseq's."""


def weight_name(ours: str) -> str:
    return EMBEDDINGS[0] if ours == "model.shared.weight" else ours.removeprefix("model.")


def architecture(config: Any) -> dict[str, Any]:
    """fairseq's arguments for the model that a transformers config describes."""
    if config.activation_function not in ACTIVATIONS:
        raise UserError(f"fairseq has no activation function '{config.activation_function}'.")
    found = {
        "arch": "mbart_base" if config.scale_embedding else "bart_base",
        "activation_fn": ACTIVATIONS[config.activation_function],
        "max_source_positions": config.max_position_embeddings,
        "max_target_positions": config.max_position_embeddings,
    }
    for side in SIDES:
        found |= {
            f"{side}_embed_dim": config.d_model,
            f"{side}_ffn_embed_dim": getattr(config, f"{side}_ffn_dim"),
            f"{side}_layers": getattr(config, f"{side}_layers"),
            f"{side}_attention_heads": getattr(config, f"{side}_attention_heads"),
            f"{side}_normalize_before": config.model_type == "mbart",
        }
    return found


def as_options(arguments: Mapping[str, Any]) -> list[str]:
    return [
        f"--{name.replace('_', '-')}" + ("" if value is True else f"={value}")
        for name, value in arguments.items()
        if value is not False
    ]
