"""Decides which defences `--defences` tries, and on which noisy text."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from robustbench.config import registry
from robustbench.config.specs import Function, Spec, check_labels, parse_groups
from robustbench.corpora.corpus import Corpus
from robustbench.errors import InputError, UnavailableError
from robustbench.formats.profile import MIN_LINES, Profile
from robustbench.formats.run_directory import REAL, Condition, Configuration
from robustbench.sweep.remedy import undoing
from robustbench.sweep.remedy.steps import Chain, Step, chain_name
from robustbench.systems.defences.base import OwnFunction
from robustbench.systems.lookup import open_defence
from robustbench.text.languages import Language

log = logging.getLogger(__name__)

FEWEST_SEGMENTS = 20
_ALL, _UNDO = [Spec("all")], Spec("undo")


@dataclass(frozen=True)
class Candidates:
    chains: Sequence[Chain]  # in the order in which the best chain runs them
    conditions: Sequence[Condition]  # the noisy text takes its segments from these in turn
    learned_profile: Profile | None
    notes: Sequence[str]


def _noisy_conditions(configuration: Configuration) -> list[Condition]:
    """The noise that is nearest to real text: real noise, or else replayed noise, or else all the noisers."""
    if configuration.dataset.noisy_twin:
        return [Condition(REAL, None)]
    replayed = [noise for noise in configuration.noises if [part["name"] for part in noise.parts] == ["like"]]
    noises = replayed or configuration.effective or configuration.noises
    levels = configuration.levels[-1:] if replayed else configuration.levels
    return [condition for noise in noises for p in levels for condition in configuration.conditions(noise.label, p)]


class _Opener:
    """Opens each defence once, and collects what the user must know about them."""

    def __init__(
        self, configuration: Configuration, corpus: Corpus, language: Language, profile_path: Path | None
    ) -> None:
        self._configuration, self._corpus, self._language = configuration, corpus, language
        self._profile_path = profile_path
        self._steps: dict[tuple[str, str | None], Step] = {}
        self._unsuitable: set[Step] = set()
        self.learned_profile: Profile | None = None
        self.notes: list[str] = []

    def _undo_without_file(self) -> Step:
        path = undoing.replayed_profile(self._configuration)
        if path and not undoing.has_seen_reporting_segments(path, self._corpus, self._language):
            return self.step(Spec("undo", path))
        learned = undoing.learn_undo(self._corpus, self._language, self._profile_path)
        if path:
            self.notes.append(f"undo does not use {path}, which seems to be made from the lines that it is scored on.")
        if learned is None:
            raise UnavailableError(
                "undo needs a profile. Name one as undo:FILE or in --noise like:FILE, or give --noisy with at least "
                f"{2 * MIN_LINES} lines to learn one from."
            )
        step, self.learned_profile = learned
        return step

    def _note_optimism(self, path: str) -> None:
        if not self._corpus.noisy and path == undoing.replayed_profile(self._configuration):
            self.notes.append(
                f"The noise is replayed from {path}, and undo reverses the edits of that same profile. "
                "It will recover less on new text. To measure that, give real noisy lines with --noisy."
            )
        elif undoing.has_seen_reporting_segments(path, self._corpus, self._language):
            self.notes.append(
                f"{path} seems to be made from the lines that undo is scored on, so undo will recover less on new "
                "text. Name undo without a file, and it learns from the first half of the segments only."
            )

    def _open(self, spec: Spec) -> Step:
        if str(spec) == str(_UNDO):
            return self._undo_without_file()
        defence = open_defence(spec, self._language)
        if spec.name == "undo" and spec.argument:
            self._note_optimism(spec.argument)
        step = Step.of(spec.label or str(spec), str(spec), defence)
        if not getattr(defence, "suits_language", True):
            self._unsuitable.add(step)
        return step

    def step(self, spec: Spec) -> Step:
        key = (str(spec), spec.label)
        if key not in self._steps:
            self._steps[key] = self._open(spec)
        return self._steps[key]

    def suitable(self, named: Sequence[Spec]) -> list[Chain]:
        """Each defence that suits the language. One that is also `named` takes the place of the default."""
        chains: list[Chain] = []
        for name in registry.names("defence"):
            if own_versions := [spec for spec in named if spec.name == name != "py"]:
                chains += [(self.step(spec),) for spec in own_versions]
            elif name != "py":
                try:
                    step = self.step(Spec(name))
                except UnavailableError as error:
                    log.info("%s It is left out of the ranking.", error)
                    continue
                if step not in self._unsuitable:
                    chains.append((step,))
        return chains


def _chains(values: Sequence[str | Function], opener: _Opener) -> list[Chain]:
    groups: list[list[Spec] | Function] = []
    for value in values:
        groups += [value] if isinstance(value, Function) else parse_groups(value, composable=True)
    # A built-in defence that is named beside `all` keeps its place in the order of `all`.
    singles = [group[0] for group in groups if isinstance(group, list) and len(group) == 1]
    placed = [
        spec for spec in singles if _ALL in groups and spec.name in registry.names("defence") and spec.name != "py"
    ]
    chains: list[Chain] = []
    for group in groups:
        if isinstance(group, Function):
            chains.append((Step.of(group.label, None, OwnFunction(group.function, group.label)),))
        elif group == _ALL:
            chains += opener.suitable(placed)
        elif len(group) > 1 or group[0] not in placed:
            chains.append(tuple(map(opener.step, group)))
    return list(dict.fromkeys(chains))


def plan_defences(
    values: Sequence[str | Function],
    configuration: Configuration,
    corpus: Corpus,
    language: Language,
    profile_path: Path | None,
    handed_over: bool,
) -> Candidates | None:
    """None if there is nothing to rank.

    `profile_path` is where a learned profile may be saved. `handed_over` says whether a system gets its lines in files.
    """
    if not values:
        return None
    if handed_over:
        raise InputError(
            "--defences cannot be used with files:FOLDER, because what it tries next depends on earlier translations. "
            "To measure one defence, add a second system with pre=NAME and baseline=LABEL."
        )
    opener = _Opener(configuration, corpus, language, profile_path)
    chains, conditions = _chains(values, opener), _noisy_conditions(configuration)
    check_labels("defence", map(chain_name, chains))
    # These are warnings and not errors, because the other parts of a suite may have what this one lacks.
    if not conditions:
        log.warning("No defences are ranked, because the run has no noise to defend against.")
        return None
    if len(corpus.sources) < FEWEST_SEGMENTS:
        log.warning("No defences are ranked, because that needs at least %d segments.", FEWEST_SEGMENTS)
        return None
    log.info(
        "Defences to rank: %s. Each system will translate the lines that they change, which are at most %s more.",
        ", ".join(map(chain_name, chains)),
        f"{3 * len(chains) * len(corpus.sources):,}",
    )
    return Candidates(chains, conditions, opener.learned_profile, opener.notes)
