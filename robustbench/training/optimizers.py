"""Adam and Muon, and the learning rate over a run."""

from collections import defaultdict
from typing import Any

import torch
from torch import Tensor, nn

from robustbench.training.recipe import Optimizer

_LINEAR_HOLD = 0.2  # the share of the budget before the linear decay starts


def orthogonalise(matrices: Tensor) -> Tensor:
    """Moves the singular values of each wide matrix [N, rows, columns] to about 1.

    The quintic Newton-Schulz iteration and its coefficients are those of Jordan et al. 2024.
    """
    matrices = matrices / matrices.norm(dim=(1, 2), keepdim=True).clamp(min=1e-7)
    for _ in range(5):
        gram = matrices @ matrices.mT
        polynomial = torch.baddbmm(gram, gram, gram, beta=-4.775, alpha=2.0315)
        matrices = torch.baddbmm(matrices, polynomial, matrices, beta=3.4445)
    return matrices


class Muon(torch.optim.Optimizer):
    """Nesterov momentum with each matrix's update orthogonalised, and scaled to Adam's usual size.

    torch's own Muon always works in bfloat16, which a CPU without that format has to emulate.
    """

    def __init__(self, groups: list[dict[str, Any]], weight_decay: float) -> None:
        super().__init__(groups, {"lr": 0.0, "weight_decay": weight_decay, "momentum": 0.9})

    @torch.no_grad()
    def step(self, closure: Any = None) -> None:  # type: ignore[override]
        for group in self.param_groups:
            by_shape = defaultdict(list)
            for weight in group["params"]:
                if weight.grad is not None:
                    by_shape[weight.shape].append(weight)
            for weights in by_shape.values():
                self._update(weights, group)

    def _update(self, weights: list[Tensor], group: dict[str, Any]) -> None:
        """Updates matrices of one shape together, because a GPU is slow to start many small operations."""
        for weight in weights:
            if not self.state[weight]:
                self.state[weight]["velocity"] = torch.zeros_like(weight)
        velocities = [self.state[weight]["velocity"] for weight in weights]
        gradients = [weight.grad for weight in weights if weight.grad is not None]
        torch._foreach_lerp_(velocities, gradients, 1 - group["momentum"])
        updates = torch.stack(torch._foreach_lerp(gradients, velocities, group["momentum"]))
        rows, columns = weights[0].shape
        updates = orthogonalise(updates) if rows <= columns else orthogonalise(updates.mT.contiguous()).mT
        updates = updates.to(weights[0].dtype).contiguous()
        torch._foreach_mul_(weights, 1 - group["lr"] * group["weight_decay"])
        torch._foreach_add_(weights, updates.unbind(), alpha=-group["lr"] * 0.2 * max(rows, columns) ** 0.5)


def build_optimizers(model: nn.Module, settings: Optimizer, decoder_share: float) -> list[torch.optim.Optimizer]:
    """With `muon`, the linear layers' matrices take Muon, and embeddings, norms and biases Adam.

    Each group of weights has its `share` of the learning rate.
    """
    linear = {f"{name}.weight" for name, module in model.named_modules() if isinstance(module, nn.Linear)}
    for_adam, for_muon = [], []
    for in_decoder, share in ((False, 1.0), (True, decoder_share)):
        weights = {name: each for name, each in model.named_parameters() if name.startswith("decoder.") == in_decoder}
        if settings.name == "muon":
            for_muon.append({"params": [weights.pop(name) for name in sorted(linear & set(weights))], "share": share})
        for_adam += [
            {"params": [weight for weight in weights.values() if weight.dim() > 1], "share": share},
            {"params": [weight for weight in weights.values() if weight.dim() <= 1], "share": share, "weight_decay": 0},
        ]
    adam = torch.optim.AdamW(for_adam, betas=settings.betas, weight_decay=settings.weight_decay, fused=True)
    return [adam, Muon(for_muon, settings.weight_decay)] if for_muon else [adam]


def learning_rate(settings: Optimizer, step: int, budget_used: float) -> float:
    """The rate for a step counted from 1, when this share of the budget has been used."""
    warm_up = min(1.0, step / settings.warmup_steps)
    if settings.schedule == "inverse_sqrt":
        decay = min(1.0, (settings.warmup_steps / step) ** 0.5)
    else:
        decay = min(1.0, (1 - budget_used) / (1 - _LINEAR_HOLD))
    return settings.learning_rate * warm_up * decay
