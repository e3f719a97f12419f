"""How many cores the work may use, and of what kind they are."""

import os

# The instructions, and the variables, by which CTranslate2, oneDNN and MKL choose their arithmetic.
_INSTRUCTIONS = ("avx", "avx2", "avx512_bw", "avx512_vnni", "avx_vnni", "avx_vnni_int8", "amx_int8", "dot", "i8mm")
_VARIABLES = (
    *("CT2_FORCE_CPU_ISA", "CT2_USE_MKL", "CT2_PACKED_GEMM", "CT2_USE_EXPERIMENTAL_PACKED_GEMM"),
    *("ONEDNN_MAX_CPU_ISA", "DNNL_MAX_CPU_ISA", "MKL_ENABLE_INSTRUCTIONS", "MKL_CBWR", "ATEN_CPU_CAPABILITY"),
)


def available_cores() -> int:
    """`OMP_NUM_THREADS` if it is set, and otherwise the cores that this process may use."""
    threads = os.environ.get("OMP_NUM_THREADS", "")
    if threads.isdecimal() and int(threads):
        return int(threads)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def instruction_set() -> str:
    """What decides how this processor rounds. With fewer bits than float32, the rounding changes translations."""
    import torch

    found = torch.cpu.get_capabilities()
    maker = "Intel" if "Intel" in found["cpu_name"] else "not-Intel"  # CTranslate2 uses MKL only on Intel's processors
    settings = [f"{name}={os.environ[name]}" for name in _VARIABLES if name in os.environ]
    return " ".join([str(found["architecture"]), maker, *filter(found.get, _INSTRUCTIONS), *settings])
