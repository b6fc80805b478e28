"""Turn a kernel into object code that needs neither numba nor Python to run."""

from __future__ import annotations

import types
from collections.abc import Callable
from typing import Any
from unittest import mock

import llvmlite.binding as llvm
import numba
import numpy as np
from numba.core.compiler_lock import global_compiler_lock
from numba.np import arrayobj

from cocoeval_lite._base.arrays import LAYOUTS
from cocoeval_lite._native import bits, intrinsics
from cocoeval_lite._native.marks import OUT_OF_BOUNDS, SCALARS, parameters_of
from cocoeval_lite._native.targets import Target

ENTRY = "kernel_entry"

_jitted: dict[Callable[..., Any], Any] = {}


def intermediate_code(function: Callable[..., Any], *, checked: bool) -> str:
    """The kernel behind a C function named ENTRY, in LLVM's language."""
    with (
        global_compiler_lock,  # So that the user's own functions never meet these changes.
        # NUMBA_DISABLE_JIT is for debugging those, and must not stop ours.
        mock.patch.object(numba.config, "DISABLE_JIT", 0),
        mock.patch.object(arrayobj, "fix_integer_index", _index_as_given, create=True),
    ):
        entry = _c_entry(function, checked)
    module = llvm.parse_assembly(entry.inspect_llvm())
    module.get_function(entry.native_name).name = ENTRY
    return str(module)


def _index_as_given(context: Any, builder: Any, kind: Any, index: Any, _size: Any) -> Any:
    """No index in a kernel counts from the end. Allowing for that slows loops by up to half."""
    return context.cast(builder, index, kind, numba.intp)


def object_code(intermediate: str, symbol: str, target: Target) -> bytes:
    """Inline everything into the entry, which leaves no trace of numba's runtime."""
    machine = target.machine()
    module = llvm.parse_assembly(intermediate)
    module.triple, module.data_layout = machine.triple, str(machine.target_data)
    module.get_function(ENTRY).name = symbol
    for value in (*module.functions, *module.global_variables):
        if not value.is_declaration and value.name != symbol:
            value.linkage = "internal"
            if value.is_function:
                value.add_function_attribute("alwaysinline")
    # Some paths that raise are seen to be dead only late, once a loop over a tuple is unrolled.
    for _ in range(2):
        tuning = llvm.create_pipeline_tuning_options(speed_level=3)
        builder = llvm.create_pass_builder(machine, tuning)
        builder.getModulePassManager().run(module, builder)
        if not (needed := _needed_by(module)):
            return bytes(machine.emit_object(module))
    raise RuntimeError(f"kernel {symbol} allocates or raises: it needs {needed}")


def _needed_by(module: Any) -> list[str]:
    return [
        value.name
        for value in (*module.functions, *module.global_variables)
        if value.is_declaration and not value.name.startswith("llvm.")
    ]


def _c_entry(function: Callable[..., Any], checked: bool) -> Any:
    """Compile a C function that takes pointers and lengths, and calls the kernel on arrays."""
    c_types: dict[str, Any] = {}
    arguments = []
    for name, kind in parameters_of(function).items():
        if kind in SCALARS:
            c_types[name] = numba.float64 if kind == "float" else numba.int64
            arguments.append(f"{name} != 0" if kind == "bool" else name)
        else:
            dtype, dimensions = LAYOUTS[kind]
            lengths = [f"{name}_length{axis}" for axis in range(dimensions)]
            c_types[name] = numba.types.CPointer(numba.from_dtype(np.dtype(dtype)))
            c_types.update(dict.fromkeys(lengths, numba.int64))
            arguments.append(f"carray({name}, ({', '.join(lengths)},))")
    call = f"body({', '.join(arguments)})"
    returns = function.__annotations__["return"] != "None"
    statement = f"return {call}" if returns else f"{call}; return 0"
    if checked:
        statement = f"try: {statement}\n    except Exception: return {OUT_OF_BOUNDS}"
    scope = {"carray": numba.carray, "body": _jit(function)}
    exec(f"def entry({', '.join(c_types)}):\n    {statement}", scope)
    return numba.cfunc(numba.int64(*c_types.values()), error_model="numpy")(scope["entry"])


def _jit(function: Callable[..., Any]) -> Any:
    """Give numba a copy of the function in which the functions that it calls are jitted too."""
    if function.__module__ == bits.__name__:
        return getattr(intrinsics, function.__name__)
    if function not in _jitted:
        scope = dict(function.__globals__)
        for name in function.__code__.co_names:
            if hasattr(scope.get(name), "inline"):
                scope[name] = _jit(scope[name])
        code = function.__code__
        # numba cannot bind keyword-only parameters, so they become ordinary ones.
        code = code.replace(
            co_argcount=code.co_argcount + code.co_kwonlyargcount, co_kwonlyargcount=0
        )
        _jitted[function] = numba.njit(
            types.FunctionType(code, scope),
            error_model="numpy",
            no_cpython_wrapper=True,
            no_cfunc_wrapper=True,
            _nrt=False,  # Kernels own no memory, so reference counting is only a cost.
        )
    return _jitted[function]
