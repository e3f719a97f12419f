"""What the engine guarantees for any noiser that sees the whole segment."""

import itertools
import re

import pytest

from robustbench.errors import RobustbenchError
from robustbench.noisers.apply import Noise
from robustbench.noisers.base import Proposal
from robustbench.noisers.edits import Edit, Noised, noised_share
from robustbench.text.languages import Language

ENGLISH = Language("en")
LINE = "we are going to see you"


class Fixed:
    def __init__(self, *proposals):
        self.proposals = proposals

    def propose(self, segment, draws):
        return self.proposals


class Contractions:
    version = 3

    def __init__(self, language):
        pass

    def propose(self, segment, draws):
        for match in re.finditer("going to", segment):
            yield Proposal(match.start(), match.end(), "gonna", draws.uniform())


def texts(noiser, levels, line=LINE, protect=()):
    return [each.text for each in Noise.of(noiser, ENGLISH, protect=protect).apply(line, levels, 0)]


def test_an_edit_is_made_at_every_level_above_its_threshold():
    noiser = Fixed(Proposal(20, 23, "u", 0), Proposal(7, 15, "gonna", 0.5), Proposal(0, 2, "WE", 1))
    assert texts(noiser, [0, 0.5, 0.6, 1]) == [LINE, "we are going to see u", *2 * ["we are gonna see u"]]


def test_of_two_overlapping_edits_the_lower_threshold_wins_at_every_level():
    noiser = Fixed(Proposal(7, 15, "gonna", 0.6), Proposal(13, 15, "2", 0.2))
    assert texts(noiser, [0.3, 1]) == 2 * ["we are going 2 see you"]


def test_one_place_takes_one_insertion_and_it_may_stand_next_to_a_replacement():
    noiser = Fixed(Proposal(0, 0, "so ", 0.1), Proposal(0, 0, "and ", 0.2), Proposal(0, 2, "WE", 0.3))
    assert texts(noiser, [1]) == ["so WE are going to see you"]


@pytest.mark.parametrize(
    ("edits", "changed"),
    [
        ([Edit(7, 15, "gonna")], 2),
        ([Edit(7, 8, "G"), Edit(11, 12, "")], 1),
        ([Edit(3, 7, "")], 1),
        ([Edit(2, 3, "")], 1),
        ([Edit(23, 23, " lol")], 1),
        ([Edit(0, 0, "so ")], 1),
    ],
)
def test_the_share_counts_tokens_and_not_edits(edits, changed):
    assert noised_share([Noised.from_edits(LINE, edits, ENGLISH)]) == changed / 6


def test_an_edit_that_changes_nothing_is_not_counted_and_blocks_no_other():
    noiser = Fixed(Proposal(0, 23, LINE, 0), Proposal(20, 23, "u", 0.5))
    assert [each.changed for each in Noise.of(noiser, ENGLISH).apply(LINE, [0.1, 1], 0)] == [0, 1]


def test_a_uniform_threshold_makes_the_edit_with_probability_p_and_levels_nest():
    levels = Noise.of(Contractions, ENGLISH).apply("going to " * 1000, [0.1, 0.5, 1], 0)
    assert [noised_share([each]) for each in levels] == pytest.approx([0.1, 0.5, 1], abs=0.04)
    assert all(set(low.edits) < set(high.edits) for low, high in itertools.pairwise(levels))


def test_it_composes_with_a_token_noiser(write, monkeypatch):
    code = ["from robustbench.noisers.base import Proposal", "class Gonna:"]
    code += ["    def propose(self, segment, draws): return [Proposal(7, 15, 'gonna', 0)]", "gonna = Gonna()"]
    monkeypatch.syspath_prepend(write("contractions.py", code).parent)
    (noised,) = Noise.parse("py:contractions:gonna+l33t", ENGLISH).apply(LINE, [1], 0)
    assert noised.text == "w3 4r3 gonna 533 y0u"
    assert noised.changed == 6


def test_an_edit_of_a_protected_span_is_dropped_and_blocks_no_other():
    noiser = Fixed(Proposal(0, 8, "", 0), Proposal(0, 3, "PAY", 0.5))
    assert texts(noiser, [1], "pay 1250 now", ["numbers"]) == ["PAY 1250 now"]


def test_the_signature_has_its_version_and_unit():
    (part,) = Noise.of(Contractions, ENGLISH).signature()
    assert part["version"] == 3
    assert part["unit"] == "segment"


@pytest.mark.parametrize(
    "proposal", [Proposal(5, 99, "", 0), Proposal(3, 2, "", 0), Proposal(0, 1, "\n", 0), Proposal(0, 1, "", -1), "we"]
)
def test_an_impossible_proposal_is_reported(proposal):
    with pytest.raises(RobustbenchError, match="inside the segment"):
        texts(Fixed(proposal), [1])
