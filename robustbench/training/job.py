"""One training job: from a recipe and its data to a finished model folder."""

import hashlib
import json
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import torch

from robustbench.config import registry
from robustbench.config.devices import Hardware
from robustbench.config.progress import Progress, no_progress
from robustbench.config.settings import overlay
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError, RobustbenchError
from robustbench.formats import files
from robustbench.metrics.surface import bleu_scorer
from robustbench.nmt.config import ModelConfig, Source
from robustbench.nmt.folder import load_model, model_hash, save_model
from robustbench.nmt.model import TARGET_VOCABULARY, Model
from robustbench.nmt.vocabulary import learn_vocabulary
from robustbench.noisers.noise import Noise
from robustbench.text.languages import Pair
from robustbench.training.batches import TrainingData, TrainingPair
from robustbench.training.card import RECORD, effort, write_card
from robustbench.training.checkpoint import Learner, restore_checkpoint, save_checkpoint
from robustbench.training.loop import Loop
from robustbench.training.optimizers import build_optimizers
from robustbench.training.recipe import Recipe
from robustbench.version import __version__

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class Job:
    recipe: Recipe
    pair: Pair
    corpora: Sequence[Corpus]  # already filtered
    validation: Sequence[Corpus]
    noise: Noise | None
    teacher: Path | None
    folder: Path

    @property
    def checkpoint(self) -> Path:
        return self.folder.with_name(f"{self.folder.name}.checkpoint")

    def identity(self) -> str:
        """A hash of all that decides the model, but for the budget, which a resumed run may change."""
        free = {"training": {"minutes": 0, "steps": 0, "patience": 0}, "data": {"train": [], "validation": []}}
        recipe = overlay(self.recipe.non_default_settings(), free)
        data = [corpus.digest() for corpus in [*self.corpora, *self.validation]]
        teacher = self.teacher and model_hash(self.teacher)
        return hashlib.sha256(
            json.dumps(
                [recipe, str(self.pair), data, teacher, self.noise and self.noise.signature()], sort_keys=True
            ).encode()
        ).hexdigest()


def _new_model(job: Job, pairs: Sequence[TrainingPair], teacher: Model | None) -> Model:
    recipe, options = job.recipe, job.recipe.embedder_options()
    config = ModelConfig(
        pair=str(job.pair),
        source=Source(embedder=recipe.embedder, options=options.model_dump()),
        transformer=recipe.transformer,
        decoding=recipe.decoding,
    )
    sources, targets = [pair.source for pair in pairs], [pair.target for pair in pairs]
    if recipe.target.joint:
        sources = targets = sources + targets
    if teacher is None:
        target = learn_vocabulary(targets, recipe.target.vocabulary, recipe.target.coverage, recipe.target.algorithm)
        return Model(config, {TARGET_VOCABULARY: target, **_source_files(recipe, sources)})

    theirs, ours = (each.transformer.model_dump(exclude={"dropout"}) for each in (teacher.config, config))
    if theirs != ours:
        raise InputError(
            f"The teacher {job.teacher} has the Transformer {theirs}, and the recipe {ours}. "
            'Make them the same, or train without one: [teacher] model = "".'
        )
    if teacher.config.source.embedder == recipe.embedder and teacher.options == options:
        model = Model(config, teacher.files)  # the same model, to be trained further
        model.load_state_dict(teacher.state_dict())
    else:
        model = Model(config, {TARGET_VOCABULARY: teacher.files[TARGET_VOCABULARY], **_source_files(recipe, sources)})
        model.encoder.load_state_dict(teacher.encoder.state_dict())
        model.decoder.load_state_dict(teacher.decoder.state_dict())
    if hasattr(model.embedder, "sample") and (recipe.teacher.weight or recipe.teacher.imitate_only):
        raise InputError(
            "A source that is cut at random cannot imitate a teacher. Set teacher.weight and imitate_only to 0."
        )
    return model


def _source_files(recipe: Recipe, sources: Sequence[str]) -> dict[str, bytes]:
    learnt: dict[str, bytes] = registry.load("embedder", recipe.embedder).learn(recipe.embedder_options(), sources)
    if not all(name.startswith("source.") and Path(name).name == name for name in learnt):
        raise RobustbenchError(
            f"The files of the embedder {recipe.embedder} must be named source.*, not {list(learnt)}."
        )
    return learnt


def _record(job: Job, learner: Learner, hardware: Hardware, ending: str) -> dict[str, Any]:
    def described(corpus: Corpus) -> dict[str, Any]:
        terms = job.recipe.data.terms.get(corpus.name, corpus.terms)
        return {"name": corpus.name, "pairs": len(corpus.sources), "terms": terms, "sha256": corpus.digest()}

    state, on_gpu = learner.state, hardware.device.type == "cuda"
    return {
        "robustbench": __version__,
        "job": job.identity(),
        "recipe": job.recipe.model_dump(),
        "teacher": job.teacher and effort(job.teacher),
        "data": [described(corpus) for corpus in job.corpora],
        "validation": [described(corpus) for corpus in job.validation],
        "parameters": sum(weight.numel() for weight in learner.model.parameters()),
        "device": torch.cuda.get_device_name(hardware.device) if on_gpu else f"CPU, threads: {torch.get_num_threads()}",
        "precision": ", then ".join(state.precisions),
        "steps": state.step,
        "target_pieces": state.tokens,
        "minutes": round(state.seconds / 60, 1),
        "ended_by": ending,
        "validations": state.validations,
    }


def train(job: Job, hardware: Hardware, progress: Progress = no_progress) -> None:
    """Trains the job's model, from its checkpoint if there is one."""
    recipe = job.recipe
    pairs = [
        TrainingPair(source, target, recipe.data.weights.get(corpus.name, 1.0))
        for corpus in job.corpora
        for source, target in zip(corpus.sources, corpus.references[0], strict=True)
    ]
    log.info(
        "Training %s on %s pairs, on %s in %s.", job.folder.name, f"{len(pairs):,}", hardware.device, hardware.precision
    )
    if job.teacher:
        log.info("It starts from the model in %s, which had %s.", job.teacher, effort(job.teacher))
    scorers = [bleu_scorer(job.pair.target, corpus.references) for corpus in job.validation]
    torch.manual_seed(recipe.training.seed)
    teacher = load_model(job.teacher).requires_grad_(False).to(hardware.device) if job.teacher else None
    model = _new_model(job, pairs, teacher).to(hardware.device)
    learner = Learner(model, build_optimizers(model, recipe.optimizer, recipe.teacher.decoder_rate if teacher else 1))
    identity = job.identity()
    if job.checkpoint.exists():
        restore_checkpoint(job.checkpoint, learner, identity)
        log.info("Resuming at step %d.", learner.state.step)
    if learner.state.precisions[-1:] != [hardware.precision]:
        learner.state.precisions.append(hardware.precision)

    def score(model: Model) -> dict[str, float]:
        return {
            corpus.name: scorer.corpus_score(
                [each.text for each in model.translate(corpus.sources, beam=1)], None
            ).score
            for corpus, scorer in zip(job.validation, scorers, strict=True)
        }

    loop = Loop(
        recipe,
        learner,
        teacher,
        hardware,
        TrainingData(pairs, job.noise, recipe.noise.p),
        score,
        lambda: save_checkpoint(job.checkpoint, learner, identity),
    )
    record = _record(job, learner, hardware, loop.run(job.folder.name, progress))
    with files.atomic_folder(job.folder) as folder:
        save_model(model, folder)
        files.write_json(folder / RECORD, record)
        write_card(folder, job.folder.name)
    job.checkpoint.unlink(missing_ok=True)
