"""Run a kernel as Python, with the integers that numba gives it: 64 bits wide, and wrapping."""

import operator
import types

import numpy as np

from cocoeval_lite._native import bits


class Word(int):
    def __new__(cls, value):
        return super().__new__(cls, bits.signed(int(value)))

    def __truediv__(self, other):
        return np.float64(self) / other  # Dividing by zero raises nothing in a kernel.


def _wrapping(operation):
    def method(*operands):
        if all(isinstance(operand, int | np.bool_) for operand in operands):
            return Word(operation(*map(int, operands)))
        return operation(*(np.float64(operand) for operand in operands))

    return method


for _name in ("add", "sub", "mul", "floordiv", "mod", "lshift", "rshift", "and", "or", "xor"):
    _method = _wrapping(getattr(operator, f"__{_name}__"))
    setattr(Word, f"__{_name}__", _method)
    setattr(Word, f"__r{_name}__", lambda right, left, method=_method: method(left, right))
for _name in ("__neg__", "__invert__"):
    setattr(Word, _name, _wrapping(getattr(operator, _name)))


class KernelArray(np.ndarray):
    """Its integers come out as words, and are cut to its own width on their way in."""

    def __getitem__(self, index):
        return _as_in_kernel(super().__getitem__(_from_the_start(index)))

    def __setitem__(self, index, value):
        value = np.int64(Word(value)) if isinstance(value, int) else value
        super().__setitem__(_from_the_start(index), value)


def _from_the_start(index):
    places = index if isinstance(index, tuple) else (index,)
    if any(isinstance(place, int) and place < 0 for place in places):
        raise IndexError(f"a kernel cannot count {index} from the end")
    return index


def _as_in_kernel(value):
    if isinstance(value, np.ndarray):
        return value.view(KernelArray)
    if isinstance(value, int | np.integer) and not isinstance(value, bool):
        return Word(value)
    return np.float64(value) if isinstance(value, float) else value


def _as_plain(value):
    if isinstance(value, np.ndarray):
        return value.view(np.ndarray)
    return int(value) if isinstance(value, Word) else value


def interpreted(function, called):
    """A copy that calls such copies. The name of each function that runs is added to `called`."""
    of_bits = function.__module__ == bits.__name__
    scope = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(scope.get(name), "inline"):
            scope[name] = interpreted(scope[name], called)
        elif isinstance(scope.get(name), int) and not of_bits:
            scope[name] = _as_in_kernel(scope[name])
    copy = types.FunctionType(function.__code__, scope)
    convert = _as_plain if of_bits else _as_in_kernel

    def call(*arguments, **keywords):
        called.add(function.__name__)
        keywords = {name: convert(value) for name, value in keywords.items()}
        return _as_in_kernel(copy(*map(convert, arguments), **keywords))

    return call
