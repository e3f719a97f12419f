import logging

import pytest
import torch

from robustbench.errors import InputError
from robustbench.specs import devices
from robustbench.specs.devices import resolve_hardware


@pytest.fixture
def processor(monkeypatch):
    def having(bfloat16):
        monkeypatch.setattr(torch.cpu, "get_capabilities", lambda: {"avx512_bf16": bfloat16})
        devices._warn_of_slow_bfloat16.cache_clear()

    return having


@pytest.mark.parametrize(
    ("bfloat16", "asked", "work", "expected"),
    [
        (True, "auto", {"has_int8": True}, "float32"),
        (False, "auto", {"has_int8": True}, "float32"),
        (False, "int8", {"has_int8": True}, "int8"),
        (False, "float32", {"has_int8": True}, "float32"),
        (True, "auto", {}, "float32"),
        (False, "int8", {}, "float32"),
        (True, "int8", {"training": True}, "bfloat16"),
        (False, "auto", {"training": True}, "float32"),
    ],
)
def test_work_gets_a_precision_that_it_and_the_processor_have(processor, bfloat16, asked, work, expected):
    processor(bfloat16)
    assert resolve_hardware("cpu", asked, **work).precision == expected


@pytest.mark.parametrize(("bfloat16", "warnings"), [(False, 1), (True, 0)])
def test_bfloat16_warns_once_where_the_processor_lacks_it(processor, caplog, bfloat16, warnings):
    processor(bfloat16)
    with caplog.at_level(logging.WARNING):
        for _ in range(2):
            assert resolve_hardware("cpu", "bfloat16").precision == "bfloat16"
    assert caplog.text.count("will be slower") == warnings


@pytest.mark.parametrize(("cuda", "cause"), [(None, "built without CUDA"), ("13.0", "CUDA 13.0 .* driver .* too old")])
def test_a_gpu_that_cannot_be_used_is_refused_with_the_cause(monkeypatch, cuda, cause):
    def start():
        raise RuntimeError("The NVIDIA driver on your system is too old (found version 12040).")

    monkeypatch.setattr(torch.version, "cuda", cuda)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: False)
    monkeypatch.setattr(torch.cuda, "device_count", lambda: 1)  # an old driver still lists its GPU
    monkeypatch.setattr(torch.cuda, "init", start)
    with pytest.raises(InputError, match=cause):
        resolve_hardware("cuda", "auto")
