"""An ELECTRA step from transformers' modules, with fused AdamW and padding to each micro-batch.

It has our precision and our settings of the allocator and oneDNN. On a GPU the models are compiled.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence

from benchmarks.electra import BLOCKS, DETECTION, RATE, SETTINGS, examples
from training.batches.examples import DRAW, ORIGINAL, SEGMENT, SHOWN
from training.hardware import Hardware
from training.settings import Runtime


def plain_step(models: Any, micro_blocks: int, picked_only: bool) -> Callable[[int], float]:
    hardware, maker = Hardware.choose(Runtime(), 768), examples()
    generator, discriminator = models.to(hardware.device).train()["generator"], models["discriminator"]
    adam = torch.optim.AdamW(models.parameters(), RATE, SETTINGS.betas, SETTINGS.epsilon, fused=True)
    for model in (generator.electra, discriminator.electra) if hardware.compiled else ():
        model.compile()

    def loss_of(table: torch.Tensor) -> torch.Tensor:
        original, shown, segments = (table[..., column].clamp_min(0) for column in (ORIGINAL, SHOWN, SEGMENT))
        picked, common = table[..., DRAW] >= 0, {"attention_mask": table[..., SHOWN] >= 0, "token_type_ids": segments}
        if picked_only:
            hidden = generator.electra(shown, **common).last_hidden_state[picked]
            logits = generator.generator_lm_head(generator.generator_predictions(hidden))
            guessing = functional.cross_entropy(logits, original[picked])
        else:
            output = generator(shown, **common, labels=original.where(picked, -100))
            guessing, logits = output.loss, output.logits.detach()[picked]
        drawn = original.masked_scatter(picked, torch.multinomial(logits.detach().float().softmax(1), 1))
        return guessing + DETECTION.weight * discriminator(drawn, **common, labels=drawn != original).loss

    def step(number: int) -> float:
        rows = sorted(maker.batch(number * BLOCKS, BLOCKS)[0], key=len)
        total = torch.zeros((), device=hardware.device)
        for first in range(0, BLOCKS, micro_blocks):
            part = [torch.from_numpy(one.astype(np.int64)) for one in rows[first : first + micro_blocks]]
            with hardware.autocast():
                loss = loss_of(pad_sequence(part, True, -1).to(hardware.device)) * micro_blocks / BLOCKS
            loss.backward()
            total += loss.detach()
        torch.nn.utils.clip_grad_norm_(models.parameters(), SETTINGS.clip_norm)
        adam.step()
        adam.zero_grad()
        return total.item()

    return step
