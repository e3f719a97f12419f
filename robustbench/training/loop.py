"""The training loop: updates, validation, early stopping and the budget."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean
from time import monotonic

import torch

from robustbench.config.devices import Hardware, out_of_memory_error, prefetch
from robustbench.config.progress import Progress
from robustbench.errors import RobustbenchError
from robustbench.nmt.model import Model
from robustbench.training.batches import Example, TrainingData, stream
from robustbench.training.checkpoint import Learner
from robustbench.training.losses import Reading, imitation_loss, translation_loss
from robustbench.training.optimizers import learning_rate
from robustbench.training.recipe import Recipe

log = logging.getLogger(__name__)

_SAVE_EVERY_SECONDS = 120
_BATCHES_AHEAD = 256  # enough to last while the next pool is cut into units


@dataclass
class Loop:
    recipe: Recipe
    learner: Learner
    teacher: Model | None
    hardware: Hardware
    diet: TrainingData
    score: Callable[[Model], dict[str, float]]  # BLEU on each validation set
    save: Callable[[], None]
    splits: int = 1  # into how many pieces a pass must be cut to fit the GPU

    def run(self, name: str, progress: Progress) -> str:
        """Trains until a limit is met, leaves the best weights in the model, and names the limit."""
        settings, state, model = self.recipe.training, self.learner.state, self.learner.model
        batches = stream(self.diet, model, settings.pass_tokens, settings.seed, state.place)
        batches = prefetch(batches, model.device, _BATCHES_AHEAD)
        passes = max(1, round(settings.batch_tokens / settings.pass_tokens))
        clock = saved = monotonic()
        while not (ending := self._ending()):
            parts, places = zip(*(next(batches) for _ in range(passes)), strict=True)
            status = self._update(parts)
            new_epoch = places[-1].epoch > state.place.epoch
            state.place = places[-1]
            due = state.step % settings.validate_every == 0 if settings.validate_every else new_epoch
            if due and self._translating():
                self._validate()
            now = monotonic()
            state.seconds, clock = state.seconds + now - clock, now
            if due or now - saved > _SAVE_EVERY_SECONDS:
                self.save()
                saved = now
            status = f"step {state.step}, {status}, {state.tokens / state.seconds:.0f} pieces/s"
            progress(f"Training {name}", self._spent(), 1 if settings.minutes or settings.steps else None, status)
        if not state.validations or state.validations[-1]["step"] != state.step:
            self._validate()
        model.load_state_dict(self.learner.best)
        return ending

    def _spent(self) -> float:
        """The share of the budget that is gone."""
        settings, state = self.recipe.training, self.learner.state
        by_time = state.seconds / (60 * settings.minutes) if settings.minutes else 0
        by_steps = state.step / settings.steps if settings.steps else 0
        return min(1.0, max(by_time, by_steps))

    def _translating(self) -> bool:
        return self.teacher is None or self._spent() >= self.recipe.teacher.imitate_only

    def _ending(self) -> str | None:
        scores = [validation["mean"] for validation in self.learner.state.validations]
        patience = self.recipe.training.patience
        if patience and scores and len(scores) - 1 - scores.index(max(scores)) >= patience:
            return "patience"
        return "budget" if self._spent() == 1 else None

    def _teach(self, batch: Sequence[Example]) -> Reading | None:
        if self.teacher is None:
            return None
        return Reading(self.teacher, batch, [self.teacher.embedder.encode(example.text).units for example in batch])

    def _backward(self, parts: Sequence[list[Example]], tokens: int) -> dict[str, torch.Tensor]:
        """Adds up the gradients of all the parts, and returns their losses."""
        model, recipe, translating = self.learner.model, self.recipe, self._translating()
        weight = recipe.teacher.weight * (1 - self._spent()) if translating else 1.0
        totals: dict[str, torch.Tensor] = {}
        model.train()
        for part in parts:
            losses = {}
            with self.hardware.autocast():
                student, teacher = Reading(model, part, [example.units for example in part]), self._teach(part)
                if translating:
                    smoothing, soft_share = recipe.training.label_smoothing, recipe.teacher.soft_targets
                    losses["loss"] = translation_loss(student, smoothing, teacher, soft_share) / tokens
                if teacher is not None and weight:
                    losses["imitation"] = imitation_loss(student, teacher) / len(parts)
            torch.autograd.backward([loss * (weight if key == "imitation" else 1) for key, loss in losses.items()])
            totals = {key: loss.detach() + totals.get(key, 0) for key, loss in losses.items()}
        return totals

    def _backward_within_memory(self, parts: Sequence[list[Example]], tokens: int) -> dict[str, torch.Tensor]:
        while True:
            pieces = [part[start :: self.splits] for part in parts for start in range(min(self.splits, len(part)))]
            try:
                return self._backward(pieces, tokens)
            except torch.OutOfMemoryError:
                if all(len(piece) == 1 for piece in pieces):
                    raise out_of_memory_error() from None
            self.learner.model.zero_grad()
            self.splits *= 2
            log.warning("The GPU ran out of memory, so each pass is now cut into %d.", self.splits)

    def _update(self, parts: Sequence[list[Example]]) -> str:
        """One step of the optimisers. Returns the losses in words."""
        model, state, recipe, spent = self.learner.model, self.learner.state, self.recipe, self._spent()
        tokens = sum(len(example.pieces) - 1 for part in parts for example in part)
        totals = self._backward_within_memory(parts, tokens)
        if not all(total.isfinite() for total in totals.values()):
            raise RobustbenchError(f"Training diverged at step {state.step + 1}. Lower optimizer.learning_rate.")
        if recipe.optimizer.clip_norm:
            torch.nn.utils.clip_grad_norm_(model.parameters(), recipe.optimizer.clip_norm)
        state.step += 1
        state.tokens += tokens
        for optimizer in self.learner.optimizers:
            for group in optimizer.param_groups:
                group["lr"] = group["share"] * learning_rate(recipe.optimizer, state.step, spent)
            with self.hardware.autocast():  # for Muon's matrix products
                optimizer.step()
            optimizer.zero_grad()
        return ", ".join(f"{key} {float(total):.3f}" for key, total in totals.items())

    def _validate(self) -> None:
        learner, state = self.learner, self.learner.state
        with self.hardware.autocast():
            scores = self.score(learner.model)
        mean = fmean(scores.values())
        if all(mean >= earlier["mean"] for earlier in state.validations):
            learner.best = {name: weight.cpu().clone() for name, weight in learner.model.state_dict().items()}
        state.validations.append({"step": state.step, "seconds": round(state.seconds), "bleu": scores, "mean": mean})
        log.info(
            "Step %d: validation BLEU %s.",
            state.step,
            ", ".join(f"{score:.1f} on {name}" for name, score in scores.items()),
        )
