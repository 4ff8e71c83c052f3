"""Initial weights with which a small encoder's first layer already attends to each token's neighbours.

From random weights, attention is slow to find them, and until it has, detection stays near chance.
"""

from typing import Any

import torch

FREQUENCIES = 2.4 * 0.55 ** torch.arange(8)
"""In radians for each position. Together they tell any two places apart."""
SHARPNESS = 1.2


@torch.no_grad()
def attend_to_neighbours(encoder: Any) -> None:
    """The first units carry only waves of the position. Each head's query shifts them: by -1, 1, -2, 2 and so on."""
    config, tables = encoder.config, encoder.embeddings
    head_width = config.hidden_size // config.num_attention_heads
    frequencies = FREQUENCIES[: min(head_width, config.embedding_size // 2) // 2]
    units, angles = 2 * len(frequencies), torch.arange(config.max_position_embeddings)[:, None] * frequencies
    tables.word_embeddings.weight[:, :units] = tables.token_type_embeddings.weight[:, :units] = 0
    waves = torch.cat([angles.cos(), angles.sin()], 1)
    tables.position_embeddings.weight[:, :units] = 3 * config.initializer_range * waves
    attention, gain = encoder.encoder.layer[0].attention.self, (SHARPNESS * head_width**0.5 / 4) ** 0.5
    for head in range(config.num_attention_heads):
        shift, rows = (-1) ** (head + 1) * (head // 2 + 1), slice(head * head_width, head * head_width + units)
        cos, sin = (shift * frequencies).cos().diag(), (shift * frequencies).sin().diag()
        attention.key.weight[rows, :units] = gain * torch.eye(units)
        attention.query.weight[rows, :units] = gain * torch.cat([torch.cat([cos, -sin], 1), torch.cat([sin, cos], 1)])
