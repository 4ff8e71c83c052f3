"""AdamW over one flat gradient, which a team adds up in one exchange. With fp16, the loss is scaled."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor

from training.hardware import Hardware
from training.settings import Optimisation

FIRST_LOSS_SCALE = 128.0
"""For a loss that is summed over tokens."""
LONG_AGO = 1e9
"""After this many steps, Adam's bias correction does nothing."""


class Optimiser:
    def __init__(self, model: Any, settings: Optimisation, hardware: Hardware) -> None:
        self._settings, self._team, device = settings, hardware.team, hardware.device
        self.weights: dict[str, Tensor] = dict(model.to(device).named_parameters())
        sizes = [weight.numel() for weight in self.weights.values()]
        self.gradient = torch.zeros(sum(sizes), device=device)
        decayed: dict[float, list[Tensor]] = defaultdict(list)
        for weight in self.weights.values():
            decayed[settings.weight_decay * (settings.decays_vectors or weight.dim() > 1)].append(weight)
        self._adam = torch.optim.AdamW(
            [{"params": weights, "weight_decay": decay} for decay, weights in decayed.items()],
            betas=settings.betas,
            eps=settings.epsilon,
            fused=True,
        )
        for weight, part in zip(self.weights.values(), self.gradient.split(sizes), strict=True):
            weight.grad = part.view_as(weight)
            moments = {name: torch.zeros_like(weight) for name in ("exp_avg", "exp_avg_sq")}
            step = torch.full((), 0.0 if settings.corrects_bias else LONG_AGO, device=device)
            self._adam.state[weight] = {"step": step, **moments}  # now, so that they count
        self._scaler = torch.GradScaler(device.type, FIRST_LOSS_SCALE, enabled=hardware.dtype == torch.float16)

    def loss_scale(self) -> Tensor | None:
        return self._scaler.scale(self.gradient.new_ones(())) if self._scaler.is_enabled() else None

    def update(self, rate: float, count: Tensor) -> None:
        """From the gradient of a sum, which over the whole team has `count` terms. The host waits for none of it."""
        self._team.add_up(self.gradient)
        self._scaler.unscale_(self._adam)
        factor = 1 / count
        if limit := self._settings.clip_norm:
            norm = torch.nn.utils.get_total_norm([w.grad for w in self.weights.values() if w.grad is not None])
            factor = torch.minimum(factor, limit / norm)
        self.gradient.mul_(factor.float())
        for group in self._adam.param_groups:
            group["lr"] = rate
        self._scaler.step(self._adam)
        self._scaler.update()

    def tensors(self) -> dict[str, Tensor]:
        """All that training changes, by name. They are the live ones, so copying into them restores a run."""
        state = {f"model/{name}": weight.detach() for name, weight in self.weights.items()}
        for name, weight in self.weights.items():
            state |= {f"{key}/{name}": value for key, value in self._adam.state[weight].items()}
        return state

    def scaling(self) -> dict[str, Any]:
        return self._scaler.state_dict()

    def restore(self, tensors: dict[str, Tensor], scaling: dict[str, Any]) -> None:
        for name, tensor in self.tensors().items():
            tensor.copy_(tensors[name])
        if scaling:
            self._scaler.load_state_dict(scaling)
