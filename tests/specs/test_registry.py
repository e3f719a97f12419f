import pytest

from robustbench.errors import RobustbenchError
from robustbench.specs import registry


@pytest.fixture
def plugin(write, tmp_path, monkeypatch):
    write("site/shout-1.dist-info/METADATA", ["Metadata-Version: 2.1", "Name: shout", "Version: 1"])
    write(
        "site/shout-1.dist-info/entry_points.txt", ["[robustbench.noisers]", "shout = shout:Shout", "broken = gone:X"]
    )
    write(
        "site/shout.py",
        [
            "class Shout:",
            "    version = 1",
            "    def __init__(self, language): pass",
            "    def corrupt(self, token, draws): return token.upper()",
        ],
    )
    monkeypatch.syspath_prepend(tmp_path / "site")


def test_a_noiser_of_another_package_is_found_by_entry_point(plugin, cli):
    assert cli("noise", "shout", "--p", "1", stdin="guten Tag\n").out == "GUTEN TAG\n"


def test_a_plugin_that_fails_to_load_is_an_error(plugin):
    with pytest.raises(RobustbenchError, match="'broken' \\(gone:X\\) failed to load"):
        registry.load("noiser", "broken")
