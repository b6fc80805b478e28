"""Load machine code without LLVM, whose import takes longer than a small evaluation.

This is for Linux on x86-64. There a kernel is an ELF object that runs just as it lies in its file,
once a few addresses are filled in. Whatever is not that simple is left to LLVM.
"""

from __future__ import annotations

import ctypes
import functools
import os
import struct
import sys
from collections import namedtuple
from collections.abc import Sequence

SUPPORTED = sys.platform == "linux" and os.uname().machine == "x86_64" and sys.maxsize > 2**32

# From the ELF specification, and its supplement for x86-64.
MAGIC = b"\x7fELF\x02\x01"  # 64 bits, little-endian.
HEADER = struct.Struct("<18xH20xQ12xH")  # The architecture, and the place and number of sections.
SECTION = struct.Struct("<4xIQ8xQQIIQ8x")
SYMBOL = struct.Struct("<I2xHQ8x")  # Its name, its section (0 if it has none), and its place there.
RELOCATION = struct.Struct("<QIIq")  # Its place, its kind, its symbol, and what to add to that.
X86_64, ABSOLUTE_64 = 62, 1
CONTENTS, SYMBOLS, RELOCATIONS = 1, 2, 4
WRITABLE, LOADED = 1, 2
Section = namedtuple("Section", "kind flags start size link target alignment")

# From Linux.
READ, WRITE, EXECUTE = 1, 2, 4
PRIVATE_ANONYMOUS = 0x22
PAGE_BYTES = 4096


def linked(code: bytes, entry: str) -> int | None:
    """Load an object, and give the address of one of its functions. None if that takes LLVM."""
    if not (SUPPORTED and code.startswith(MAGIC)):
        return None
    architecture, table, count = HEADER.unpack_from(code)
    sections = [Section(*SECTION.unpack_from(code, table + n * SECTION.size)) for n in range(count)]
    if architecture != X86_64 or not all(map(_runs_in_place, sections)):
        return None

    def contents(section: Section) -> bytes:
        return code[section.start : section.start + section.size]

    (symbol_table,) = (section for section in sections if section.kind == SYMBOLS)
    names = contents(sections[symbol_table.link])
    symbols = [
        (names[name : names.index(0, name)].decode(), home, place)
        for name, home, place in SYMBOL.iter_unpack(contents(symbol_table))
    ]
    own, foreign = [], []
    for section in (section for section in sections if section.kind == RELOCATIONS):
        for place, kind, number, addend in RELOCATION.iter_unpack(contents(section)):
            name, home, within = symbols[number]
            slot = sections[section.target].start + place
            if kind == ABSOLUTE_64 and 0 < home < count:
                own.append((slot, sections[home].start + within + addend))
            elif kind == ABSOLUTE_64 and not home and (address := _c_function(name)):
                foreign.append((slot, address + addend))
            else:
                return None
    (start,) = (sections[home].start + place for name, home, place in symbols if name == entry)
    base = executable(code, own, foreign)
    return base and base + start


def executable(
    code: bytes, own: Sequence[tuple[int, int]] = (), foreign: Sequence[tuple[int, int]] = ()
) -> int | None:
    """The address of a copy that can run, and is never freed. None if the system refuses.

    Each slot of `own` gets the address of a place in the copy, and each of `foreign` an address.
    """
    size = ctypes.c_size_t(len(code))
    memory = _c_library().mmap(None, size, READ | WRITE, PRIVATE_ANONYMOUS, -1, ctypes.c_long(0))
    if memory == -1:
        return None
    ctypes.memmove(memory, code, len(code))
    for slot, address in (*((slot, memory + place) for slot, place in own), *foreign):
        ctypes.c_uint64.from_address(memory + slot).value = address
    if _c_library().mprotect(ctypes.c_void_p(memory), size, READ | EXECUTE):
        _c_library().munmap(ctypes.c_void_p(memory), size)
        return None
    return int(memory)


def _runs_in_place(section: Section) -> bool:
    if not section.flags & LOADED:
        return True
    alignment = section.alignment or 1
    aligned = section.start % alignment == PAGE_BYTES % alignment == 0
    return bool(aligned and section.kind == CONTENTS and not section.flags & WRITABLE)


def _c_function(name: str) -> int | None:
    """LLVM turns some loops and operations into calls, such as of `memset` and `exp`."""
    return ctypes.cast(getattr(_c_library(), name, 0), ctypes.c_void_p).value


@functools.cache
def _c_library() -> ctypes.CDLL:
    library = ctypes.CDLL(None)
    library.mmap.restype = ctypes.c_ssize_t
    return library
