"""The training loop: updates, validation, early stopping and the budget."""

import logging
import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from time import monotonic
from typing import Any

import torch
from torch import Tensor

from robustbench.errors import RobustbenchError
from robustbench.nmt.model import Model, pad_rows
from robustbench.progress import Progress
from robustbench.specs.devices import Hardware, out_of_memory_error
from robustbench.training.batches import Batch, TrainingData, stream
from robustbench.training.checkpoint import Checkpoint
from robustbench.training.losses import ForwardPass, imitation_loss, translation_loss
from robustbench.training.optimizers import learning_rate
from robustbench.training.recipe import Recipe
from robustbench.training.validation import validation_score

log = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 120
# Reading a loss makes the CPU wait until a GPU has finished its queue, so on a GPU it is read less often.
_READ_LOSSES_EVERY = {"cpu": 1, "cuda": 50}


@dataclass
class Loop:
    recipe: Recipe
    checkpoint: Checkpoint
    teacher: Model | None
    hardware: Hardware
    data: TrainingData
    validate: Callable[[Model], dict[str, Any]]
    save: Callable[[], None]
    splits: int = 1  # into how many parts a pass must be cut to fit the GPU
    unread_losses: list[dict[str, Tensor]] = field(default_factory=list)

    def run(self, name: str, progress: Progress) -> str:
        """Trains until a limit is reached, leaves the best weights in the model, and returns the limit's name."""
        # In bfloat16 a CPU compiles a kernel for each shape. The default cache holds too few for a run's batches.
        os.environ.setdefault("ONEDNN_PRIMITIVE_CACHE_CAPACITY", "8000")
        settings, state, model = self.recipe.training, self.checkpoint.state, self.checkpoint.model
        # A GPU is slow to start many small operations, so it gets a whole batch. One that does not fit is cut later.
        if model.device.type == "cuda":
            settings = settings.model_copy(update={"pass_tokens": settings.batch_tokens})
        batches = stream(self.data, model, settings, state.place)
        passes = max(1, round(settings.batch_tokens / settings.pass_tokens))
        clock = saved = monotonic()
        while not (stop_reason := self._stop_reason()):
            parts, positions = zip(*(next(batches) for _ in range(passes)), strict=True)
            self.update(parts)
            new_epoch = positions[-1].epoch > state.place.epoch
            state.place = positions[-1]
            validating = state.step % settings.validate_every == 0 if settings.validate_every else new_epoch
            saving = validating or clock - saved > _SAVE_EVERY_SECONDS
            reading = saving or state.step % _READ_LOSSES_EVERY[model.device.type] == 0
            losses = self._read_losses() if reading else ""
            if validating and self._translating():
                self._validate()
            now = monotonic()
            state.seconds, clock = state.seconds + now - clock, now
            if saving:
                self.save()
                saved = now
            if reading:
                status = f"step {state.step}, {losses}, {state.tokens / state.seconds:.0f} pieces/s"
                progress(
                    f"Training {name}", self._budget_used(), 1 if settings.minutes or settings.steps else None, status
                )
        if self.unread_losses:
            self._read_losses()
        if not state.validations or state.validations[-1]["step"] != state.step:
            self._validate()
        model.load_state_dict(self.checkpoint.best)
        return stop_reason

    def _budget_used(self) -> float:
        """The share of the budget that has been used."""
        settings, state = self.recipe.training, self.checkpoint.state
        by_time = state.seconds / (60 * settings.minutes) if settings.minutes else 0
        by_steps = state.step / settings.steps if settings.steps else 0
        return min(1.0, max(by_time, by_steps))

    def _translating(self) -> bool:
        """False during the first part of a run with a teacher, when the encoder only imitates it."""
        return self.teacher is None or self._budget_used() >= self.recipe.teacher.imitate_only

    def _stop_reason(self) -> str | None:
        scores = [validation_score(validation) for validation in self.checkpoint.state.validations]
        patience = self.recipe.training.patience
        if patience and scores and len(scores) - 1 - scores.index(max(scores)) >= patience:
            return "patience"
        return "budget" if self._budget_used() == 1 else None

    def _teacher_pass(self, batch: Batch) -> ForwardPass | None:
        if self.teacher is None:
            return None
        units, mask = pad_rows([self.teacher.embedder.encode(text).units for text in batch.texts])
        return ForwardPass(self.teacher, replace(batch, units=units, mask=mask))

    def _backward(self, parts: Sequence[Batch], tokens: int) -> dict[str, Tensor]:
        """Adds up the gradients of all the parts, and returns their losses."""
        model, recipe, translating = self.checkpoint.model, self.recipe, self._translating()
        weight = recipe.teacher.weight * (1 - self._budget_used()) if translating else 1.0
        totals: dict[str, Tensor] = {}
        model.train()
        for part in parts:
            losses = {}
            with self.hardware.autocast():
                student, teacher = ForwardPass(model, part), self._teacher_pass(part)
                if translating:
                    smoothing, soft_share = recipe.training.label_smoothing, recipe.teacher.soft_targets
                    losses["loss"] = translation_loss(student, smoothing, teacher, soft_share) / tokens
                if teacher is not None and weight:
                    losses["imitation"] = imitation_loss(student, teacher) / len(parts)
            torch.autograd.backward([loss * (weight if key == "imitation" else 1) for key, loss in losses.items()])
            totals = {key: loss.detach() + totals.get(key, 0) for key, loss in losses.items()}
        return totals

    def _backward_within_memory(self, parts: Sequence[Batch], tokens: int) -> dict[str, Tensor]:
        while True:
            smaller = [each for part in parts for each in part.split(self.splits)]
            try:
                return self._backward(smaller, tokens)
            except torch.OutOfMemoryError:
                if all(len(part) == 1 for part in smaller):
                    raise out_of_memory_error() from None
            self.checkpoint.model.zero_grad()
            self.splits *= 2
            log.warning("The GPU ran out of memory, so each pass is now cut into %d parts.", self.splits)

    def update(self, parts: Sequence[Batch]) -> None:
        """One step of the optimisers. It reads nothing back from the device."""
        model, state, recipe = self.checkpoint.model, self.checkpoint.state, self.recipe
        budget_used = self._budget_used()
        tokens = sum(part.tokens for part in parts)
        self.unread_losses.append(self._backward_within_memory(parts, tokens))
        if recipe.optimizer.clip_norm:
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.optimizer.clip_norm)
        state.step += 1
        state.tokens += tokens
        for optimizer in self.checkpoint.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["share"] * learning_rate(recipe.optimizer, state.step, budget_used)
            with self.hardware.autocast():  # for Muon's matrix products
                optimizer.step()
            optimizer.zero_grad()

    def _read_losses(self) -> str:
        """Stops a run that has diverged, before anything is saved. Returns the latest losses in words."""
        steps, self.unread_losses = self.unread_losses, []
        if not torch.stack([loss for losses in steps for loss in losses.values()]).isfinite().all():
            step = self.checkpoint.state.step
            raise RobustbenchError(f"Training diverged by step {step}. Lower optimizer.learning_rate.")
        return ", ".join(f"{key} {float(loss):.3f}" for key, loss in steps[-1].items())

    def _validate(self) -> None:
        checkpoint, state = self.checkpoint, self.checkpoint.state
        with self.hardware.autocast():
            validation = {"step": state.step, "seconds": round(state.seconds), **self.validate(checkpoint.model)}
        if all(validation_score(validation) >= validation_score(earlier) for earlier in state.validations):
            checkpoint.best = {name: weight.cpu().clone() for name, weight in checkpoint.model.state_dict().items()}
        state.validations.append(validation)
        scores = ", ".join(f"{score:.1f} on {name}" for name, score in validation["bleu"].items())
        log.info("Step %d: validation BLEU %s.", state.step, scores)
