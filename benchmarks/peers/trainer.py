"""transformers' Trainer on the benchmark's batches: fused AdamW, its default attention, padding to each micro-batch.

On a GPU it compiles the model, for one shape: rows are padded to the longest of the run.
"""

import time
from pathlib import Path
from typing import Any

import torch
from torch.nn import functional
from torch.nn.utils.rnn import pad_sequence
from transformers import Trainer, TrainerCallback, TrainingArguments

from benchmarks.training import RATE, SETTINGS, WARM_STEPS, Case
from corpora.vocabulary import PAD
from training.hardware import best_precision, limit_kernel_caches

PADDING = {"input_ids": PAD, "labels": -100}


def collate(rows: list[dict[str, torch.Tensor]]) -> dict[str, torch.Tensor]:
    source, labels = (pad_sequence([row[key] for row in rows], True, fill) for key, fill in PADDING.items())
    return {"input_ids": source, "attention_mask": (source != PAD).long(), "labels": labels}


def pad_alike(rows: list[dict[str, torch.Tensor]]) -> None:
    for key, fill in PADDING.items():
        width = -(-max(len(row[key]) for row in rows) // 8) * 8
        for row in rows:
            row[key] = functional.pad(row[key], (0, width - len(row[key])), value=fill)


def step_ends(case: Case, micro_blocks: int, scratch: Path) -> tuple[list[float], dict[str, Any]]:
    limit_kernel_caches()
    total, on_gpu, ends = WARM_STEPS + case.steps, torch.cuda.is_available(), []
    batch, model = case.maker().batch(0, total * case.blocks), case.new_model()
    rows = [
        {"input_ids": torch.tensor(source).long(), "labels": torch.tensor(target).long()}
        for source, target in zip(batch.source, batch.target, strict=True)
    ]
    if on_gpu:
        pad_alike(rows)
    model.config.update(
        {"dropout": SETTINGS.dropout, "attention_dropout": SETTINGS.attention_dropout, "use_cache": False}
    )
    state, model = model.state_dict(), type(model)(model.config)  # the layers read their dropout when they are made
    model.load_state_dict(state)
    del state

    class Clock(TrainerCallback):
        def on_step_end(self, *_: Any, **__: Any) -> None:
            if on_gpu:
                torch.cuda.synchronize()
            ends.append(time.perf_counter())

    class InOrder(Trainer):
        def _get_train_sampler(self, *_: Any) -> Any:
            return torch.utils.data.SequentialSampler(rows)

    precision = best_precision(torch.device("cuda" if on_gpu else "cpu"))
    arguments = TrainingArguments(
        scratch,
        per_device_train_batch_size=micro_blocks,
        gradient_accumulation_steps=case.blocks // micro_blocks,
        max_steps=total,
        optim="adamw_torch_fused",
        learning_rate=RATE,
        adam_beta1=SETTINGS.betas[0],
        adam_beta2=SETTINGS.betas[1],
        adam_epsilon=SETTINGS.epsilon,
        weight_decay=SETTINGS.weight_decay,
        max_grad_norm=SETTINGS.clip_norm,
        bf16=precision == "bf16",
        fp16=precision == "fp16",
        torch_compile=on_gpu,
        use_cpu=not on_gpu,
        dataloader_pin_memory=on_gpu,
        dataloader_num_workers=2 * on_gpu,
        logging_steps=1,
        logging_nan_inf_filter=False,
        save_strategy="no",
        report_to="none",
        disable_tqdm=True,
    )
    trainer = InOrder(model, arguments, collate, rows, callbacks=[Clock()])
    trainer.model_accepts_loss_kwargs = False  # MBart averages by itself
    trainer.train()
    losses = [entry["loss"] for entry in trainer.state.log_history if "loss" in entry]
    return ends, {"last_loss": round(losses[-1], 2), "micro_batch_blocks": micro_blocks}
