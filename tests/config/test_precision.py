import logging

import pytest

from robustbench.config import devices
from robustbench.config.devices import resolve_hardware


@pytest.fixture
def processor(monkeypatch):
    def having(*formats):
        monkeypatch.setattr(devices, "_has_fast_int8", lambda: "int8" in formats)
        monkeypatch.setattr(devices, "_has_bfloat16", lambda _: "bfloat16" in formats)
        devices._warn_of_slow_bfloat16.cache_clear()

    return having


@pytest.mark.parametrize(
    ("formats", "asked", "work", "expected"),
    [
        (["int8"], "auto", {"has_int8": True}, "int8"),
        ([], "auto", {"has_int8": True}, "float32"),
        ([], "int8", {"has_int8": True}, "int8"),
        (["int8"], "float32", {"has_int8": True}, "float32"),
        (["int8", "bfloat16"], "auto", {}, "float32"),
        (["int8"], "int8", {}, "float32"),
        (["int8", "bfloat16"], "int8", {"training": True}, "bfloat16"),
        (["int8"], "auto", {"training": True}, "float32"),
    ],
)
def test_work_gets_a_precision_that_it_and_the_processor_have(processor, formats, asked, work, expected):
    processor(*formats)
    assert resolve_hardware("cpu", asked, **work).precision == expected


@pytest.mark.parametrize(("formats", "warnings"), [([], 1), (["bfloat16"], 0)])
def test_bfloat16_warns_once_where_the_processor_lacks_it(processor, caplog, formats, warnings):
    processor(*formats)
    with caplog.at_level(logging.WARNING):
        for _ in range(2):
            assert resolve_hardware("cpu", "bfloat16").precision == "bfloat16"
    assert caplog.text.count("will be slower") == warnings
