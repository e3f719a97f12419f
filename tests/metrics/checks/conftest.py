import pytest

from robustbench.metrics.base import Output, TestSet
from robustbench.metrics.checks.base import open_checks
from robustbench.specs.grammar import parse_specs
from robustbench.text.languages import parse_pair
from robustbench.text.segments import Translation


@pytest.fixture
def verdict():
    """What one check says of one output: True for a failure, and None if it has nothing to check."""

    def judge(spec, lang, source, output, noisy=None):
        (check,) = open_checks(parse_specs(spec), TestSet(parse_pair(lang), [source], [])).values()
        translation = output if isinstance(output, Translation) else Translation(output)
        return check.check.failed([Output(0, source, source if noisy is None else noisy, translation)])[0]

    return judge
