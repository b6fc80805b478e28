"""Machine code is loaded without LLVM where that is simple, and by LLVM where it is not."""

from __future__ import annotations

import ctypes
import math
from pathlib import Path
from unittest import mock

import llvmlite.binding as llvm
import numpy as np
import pytest

from cocoeval_lite._base.arrays import Floats
from cocoeval_lite._native import kernel, linking, loading, processor
from cocoeval_lite._native.targets import SHIPPED, host, runnable_on

pytestmark = pytest.mark.skipif(not linking.SUPPORTED, reason="only for Linux on x86-64")

TABLE = np.array([0.25, -1.5, 3.0])
V3, V2 = (target for target in SHIPPED if target.platform == "linux-x86_64")


def with_table_and_calls(values: Floats, cleared: Floats) -> None:
    for at in range(len(values)):
        values[at] = math.exp(TABLE[at]) * 0.1
    for at in range(len(cleared)):
        cleared[at] = 0


def check_a_kernel():
    values, cleared = np.zeros(3), np.ones(1000)
    kernel(with_table_and_calls)(values, cleared)
    assert values.tolist() == [math.exp(value) * 0.1 for value in TABLE]
    assert not cleared.any()


def object_of(text, **settings):
    machine = host().machine()
    if settings:
        machine = llvm.Target.from_triple(host().triple).create_target_machine(**settings)
    return machine.emit_object(llvm.parse_assembly(text))


def reading(declaration):
    return f"@x = {declaration}\ndefine i64 @f() nounwind {{ %x = load i64, ptr @x\n ret i64 %x }}"


def test_constants_and_the_c_library_are_reached_without_llvm(monkeypatch):
    monkeypatch.delattr(loading, "_linked_by_llvm")
    check_a_kernel()


def test_loaded_code_runs_and_cannot_be_written():
    address = linking.linked(object_of(reading("constant i64 42")), "f")
    assert ctypes.CFUNCTYPE(ctypes.c_int64)(address)() == 42
    regions = [line.split()[:2] for line in Path("/proc/self/maps").read_bytes().splitlines()]
    ends = [([int(end, 16) for end in span.split(b"-")], rights) for span, rights in regions]
    assert [rights for (low, high), rights in ends if low <= address < high] == [b"r-xp"]


@pytest.mark.parametrize(
    ("declaration", "settings"),
    [
        ("global i64 42", {}),
        ("global i64 0", {}),
        ("constant i64 42, align 8192", {}),
        ("external constant i64", {}),
        ("constant i64 42", {"codemodel": "small", "reloc": "pic"}),
    ],
)
def test_anything_unusual_is_left_to_llvm(declaration, settings):
    assert linking.linked(object_of(reading(declaration), **settings), "f") is None


@pytest.mark.parametrize("refused", ["mmap", "mprotect"])
def test_llvm_is_asked_if_the_system_refuses(monkeypatch, refused):
    by_llvm = mock.Mock(wraps=loading._linked_by_llvm)
    monkeypatch.setattr(loading, "_linked_by_llvm", by_llvm)
    processor.this_computer()
    monkeypatch.setattr(linking._c_library(), refused, lambda *_: -1)
    assert processor.this_computer.__wrapped__() == host()
    check_a_kernel()
    assert by_llvm.called


def test_the_processor_has_the_features_that_llvm_finds():
    found = set(processor.this_computer().features)
    assert found == set(host().features) & set(V3.features)


def imagined(lacking=(0, 0, 0), last_leaf=13, saved=0b111):
    """A processor with every feature but one, which is given as its leaf, register and bit."""

    def cpuid(leaf, _):
        registers = [2**32 - 1] * 4
        if leaf == 0:
            registers[0] = last_leaf
        if leaf == lacking[0]:
            registers[lacking[1]] ^= 1 << lacking[2]
        return registers

    return processor.described(cpuid, lambda: saved)


@pytest.mark.parametrize(
    ("differences", "levels"),
    [
        ({"lacking": (7, 1, 16)}, [V3, V2]),  # AVX-512
        ({"lacking": (7, 1, 8)}, [V2]),  # BMI2
        ({"lacking": (0x8000_0001, 2, 5)}, [V2]),  # LZCNT
        ({"lacking": (1, 2, 27)}, [V2]),  # OSXSAVE
        ({"saved": 0b11}, [V2]),
        ({"last_leaf": 5}, [V2]),
        ({"lacking": (1, 2, 23)}, []),  # POPCNT
    ],
)
def test_a_lesser_processor_gets_lesser_code_and_its_own_cache(differences, levels):
    assert runnable_on(imagined()) == [V3, V2]
    assert runnable_on(imagined(**differences)) == levels
    assert imagined(**differences).processor != imagined().processor
