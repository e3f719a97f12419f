import pytest

from robustbench.systems.base import Capabilities, UnfinishedError
from robustbench.systems.loaded import LoadedSystem
from robustbench.systems.lookup import open_function
from robustbench.text.segments import Translation, View


def plugin(**members):
    """An adapter that declares no capabilities, as the first release's protocol had none."""
    defaults = {"description": "a plug-in", "fingerprint": None, "translate": lambda self, texts: texts}
    return LoadedSystem.plain(type("Adapter", (), defaults | members)())


def test_a_plugin_that_declares_nothing_has_the_capabilities_of_its_methods():
    model = plugin(fingerprint={"device": "cpu"}, view=lambda self, text: View(pieces=(text,)))
    assert model.capabilities == Capabilities(shows_input=True, uses_device=True)
    assert model.view("a") == View(pieces=("a",))
    assert model.on_device("cuda").fingerprint == {"device": "cuda"}
    assert model.runs_in_workers
    assert model.may_probe


@pytest.mark.parametrize("method", ["requests", "prepare"])
def test_a_server_and_a_system_that_needs_all_lines_are_neither_probed_nor_sent_to_workers(method):
    system = plugin(fingerprint={"model": 1}, **{method: lambda self, texts: 1})
    assert not system.may_probe
    assert not system.runs_in_workers


def test_a_system_without_a_fingerprint_is_probed_only_if_it_declares_that_it_is_local():
    assert not plugin().may_probe
    assert open_function(list).may_probe


def test_the_declaration_decides_and_not_the_methods():
    assert plugin(capabilities=Capabilities(), view=lambda self, text: View()).view("a") is None


def test_half_a_surrogate_pair_is_replaced_and_a_whole_pair_is_joined():
    [result] = plugin().translate(["a\ud83d b\ud83d\ude00"])
    assert result.text == "a\ufffd b😀"


def test_finished_work_is_cleaned_like_any_other_output():
    def crash(self, texts):
        raise UnfinishedError("It crashed.", {1: Translation("a\nb")})

    with pytest.raises(UnfinishedError) as caught:
        list(plugin(translate=crash).translate(["x", "y"]))
    assert caught.value.finished == {1: Translation("a b")}
