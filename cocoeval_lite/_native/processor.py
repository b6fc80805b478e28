"""Which processor this is, without importing LLVM where that can be avoided.

The processor itself is asked. numpy before 2.4 does not list all the features that matter, and
under an emulator /proc/cpuinfo describes another processor.
"""

from __future__ import annotations

import ctypes
import functools
from collections.abc import Callable

from cocoeval_lite._native import linking
from cocoeval_lite._native.targets import Target, host

# void cpuid(leaf, subleaf, uint32 registers[4])
CPUID = bytes.fromhex(
    "53"  # push rbx
    "4989d0"  # mov r8, rdx
    "89f8"  # mov eax, edi
    "89f1"  # mov ecx, esi
    "0fa2"  # cpuid
    "418900"  # mov [r8], eax
    "41895804"  # mov [r8 + 4], ebx
    "41894808"  # mov [r8 + 8], ecx
    "4189500c"  # mov [r8 + 12], edx
    "5b"  # pop rbx
    "c3"  # ret
)
# uint32 saved_registers(): those that the system keeps when it switches threads.
XGETBV = bytes.fromhex(
    "31c9"  # xor ecx, ecx
    "0f01d0"  # xgetbv
    "c3"  # ret
)
HAS_XGETBV, AVX_REGISTERS = 1 << 27, 0b110

# Where cpuid gives the model and its features, as a leaf, a subleaf and a register.
EAX, EBX, ECX, EDX = range(4)
BASIC, STRUCTURED, EXTENDED = (1, 0, ECX), (7, 0, EBX), (0x8000_0001, 0, ECX)
WORDS = (
    *((0, 0, EBX), (1, 0, EAX), BASIC, (1, 0, EDX)),
    *(STRUCTURED, (7, 0, ECX), (7, 0, EDX), (7, 1, EAX), (7, 1, EDX), (13, 1, EAX)),
    *(EXTENDED, (0x8000_0001, 0, EDX), (0x8000_0008, 0, EBX)),
)
# The bits of the features that shipped code may use.
FEATURES = {
    BASIC: {"sse3": 0, "ssse3": 9, "cx16": 13, "sse4.1": 19, "sse4.2": 20, "popcnt": 23}
    | {"fma": 12, "movbe": 22, "xsave": 26, "avx": 28, "f16c": 29},
    STRUCTURED: {"bmi": 3, "avx2": 5, "bmi2": 8},
    EXTENDED: {"sahf": 0, "lzcnt": 5},
}
NEED_AVX_REGISTERS = ("avx", "avx2", "f16c", "fma", "xsave")


@functools.cache
def this_computer() -> Target:
    """It decides which code may run here. To compile for this computer, use `host()`."""
    address = linking.executable(CPUID + XGETBV) if linking.SUPPORTED else None
    if address is None:
        return host()
    cpuid = ctypes.CFUNCTYPE(None, ctypes.c_uint32, ctypes.c_uint32, ctypes.c_void_p)(address)

    @functools.cache
    def registers(leaf: int, subleaf: int) -> list[int]:
        answer = (ctypes.c_uint32 * 4)()
        cpuid(leaf, subleaf, answer)
        return list(answer)

    return described(registers, ctypes.CFUNCTYPE(ctypes.c_uint32)(address + len(CPUID)))


def described(cpuid: Callable[[int, int], list[int]], xgetbv: Callable[[], int]) -> Target:
    """The processor's name is all that it says of itself, so no other shares its cached code."""

    def word(leaf: int, subleaf: int, register: int) -> int:
        last_leaf = cpuid(leaf & 0x8000_0000, 0)[EAX]
        return cpuid(leaf, subleaf)[register] if leaf <= last_leaf else 0

    saved = xgetbv() if word(*BASIC) & HAS_XGETBV else 0
    unusable = () if saved & AVX_REGISTERS == AVX_REGISTERS else NEED_AVX_REGISTERS
    features = tuple(
        f"+{name}"
        for place, bits in FEATURES.items()
        for name, bit in bits.items()
        if word(*place) >> bit & 1 and name not in unusable
    )
    name = "-".join(f"{value:x}" for value in (saved, *(word(*place) for place in WORDS)))
    return Target("linux-x86_64", "x86_64-unknown-linux-gnu", name, features)
