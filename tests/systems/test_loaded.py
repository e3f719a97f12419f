import pytest

from robustbench.systems.base import Capabilities, UnfinishedError
from robustbench.systems.loaded import LoadedSystem
from robustbench.text.segments import Translation, View


def plugin(**members):
    defaults = {"description": "a plug-in", "fingerprint": None, "translate": lambda self, texts: texts}
    return LoadedSystem.plain(type("Adapter", (), defaults | members)())


def test_a_plugin_has_only_the_capabilities_that_it_declares():
    members = {"fingerprint": {"device": "cpu"}, "view": lambda self, text: View(pieces=(text,))}
    model = plugin(capabilities=Capabilities(shows_input=True, uses_device=True), **members)
    assert model.view("a") == View(pieces=("a",))
    assert model.on_device("cuda").fingerprint == {"device": "cuda"}
    assert model.runs_in_workers
    assert plugin(**members).view("a") is None


@pytest.mark.parametrize("capability", ["remote", "needs_all_lines"])
def test_a_server_and_a_system_that_needs_all_lines_are_not_sent_to_workers(capability):
    assert not plugin(fingerprint={"model": 1}, capabilities=Capabilities(**{capability: True})).runs_in_workers


def test_half_a_surrogate_pair_is_replaced_and_a_whole_pair_is_joined():
    [result] = plugin().translate(["a\ud83d b\ud83d\ude00"])
    assert result.text == "a\ufffd b😀"


def test_finished_work_is_cleaned_like_any_other_output():
    def crash(self, texts):
        raise UnfinishedError("It crashed.", {1: Translation("a\nb")})

    with pytest.raises(UnfinishedError) as caught:
        list(plugin(translate=crash).translate(["x", "y"]))
    assert caught.value.finished == {1: Translation("a b")}
