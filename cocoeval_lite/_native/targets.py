"""The systems and processors that machine code is made for."""

from __future__ import annotations

import functools
import sys
from typing import Any, NamedTuple


class Target(NamedTuple):
    platform: str
    triple: str
    processor: str
    features: tuple[str, ...] = ()  # As LLVM spells them: "+avx2" is used, and "-avx2" is not.

    def machine(self) -> Any:
        import llvmlite.binding as llvm

        # LLVM's loader reads only ELF on Windows.
        target = llvm.Target.from_triple(self.triple + ("-elf" if "windows" in self.triple else ""))
        return target.create_target_machine(
            cpu=self.processor,
            features=",".join(self.features),
            opt=3,
            reloc="static" if target.name.startswith("x86") else "default",
            codemodel="large",
            jit=True,
        )


# The levels of the x86-64 psABI. v2 dates from 2008, and v3 from 2013.
_V2 = ("+cx16", "+popcnt", "+sahf", "+sse3", "+sse4.1", "+sse4.2", "+ssse3")
_V3 = (*_V2, "+avx", "+avx2", "+bmi", "+bmi2", "+f16c", "+fma", "+lzcnt", "+movbe", "+xsave")
_X86_TRIPLES = {
    "linux-x86_64": "x86_64-unknown-linux-gnu",
    "darwin-x86_64": "x86_64-apple-macosx10.15.0",
    "win32-x86_64": "x86_64-pc-windows-msvc",
}

# A platform's fastest target comes first.
SHIPPED = (
    *(
        Target(platform, triple, processor, features)
        for platform, triple in _X86_TRIPLES.items()
        for processor, features in (("x86-64-v3", _V3), ("x86-64-v2", _V2))
    ),
    Target("linux-aarch64", "aarch64-unknown-linux-gnu", "generic"),
    Target("darwin-aarch64", "arm64-apple-macosx11.0.0", "apple-m1"),
)


@functools.cache
def host() -> Target:
    """This computer, as LLVM sees it."""
    import llvmlite.binding as llvm

    llvm.initialize_native_target()
    llvm.initialize_native_asmprinter()
    try:
        features = tuple(llvm.get_host_cpu_features().flatten().split(","))
    except RuntimeError:  # LLVM cannot list them on every platform.
        features = ()
    triple = llvm.get_process_triple()
    architecture = triple.partition("-")[0].replace("arm64", "aarch64")
    return Target(f"{sys.platform}-{architecture}", triple, llvm.get_host_cpu_name(), features)


def runnable_on(computer: Target) -> list[Target]:
    return [
        target
        for target in SHIPPED
        if target.platform == computer.platform and set(target.features) <= set(computer.features)
    ]
