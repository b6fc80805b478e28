"""LLVM instructions for the functions that `bits` defines."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core import cgutils
from numba.extending import intrinsic

from cocoeval_lite._native.bits import VECTOR_BYTES, VECTOR_QUADS

BYTE, WORD, DOUBLE_WORD = ir.IntType(8), ir.IntType(64), ir.IntType(128)
VECTOR = ir.VectorType(BYTE, VECTOR_BYTES)
QUAD = ir.IntType(32)
QUADS = ir.VectorType(QUAD, VECTOR_QUADS)
INT = numba.int64


def _unary(result: Any, operand: Any, emit: Callable[[Any, Any], Any]) -> Any:
    def typed(_: Any, value: Any) -> Any:
        return result(operand), lambda _c, builder, _s, values: emit(builder, *values)

    return intrinsic(typed)


def _binary(result: Any, emit: Callable[[Any, Any, Any], Any]) -> Any:
    def typed(_: Any, left: Any, right: Any) -> Any:
        return result(INT, INT), lambda _c, builder, _s, values: emit(builder, *values)

    return intrinsic(typed)


def _address(context: Any, builder: Any, signature: Any, values: Any, kind: Any, size: int) -> Any:
    """An unaligned place in a text, which takes part in numba's bounds checking."""
    text, at = context.make_array(signature.args[0])(context, builder, values[0]), values[1]
    if context.enable_boundscheck:
        outside = builder.or_(
            builder.icmp_signed("<", at, WORD(0)),
            builder.icmp_signed(">", builder.add(at, WORD(size)), text.nitems),
        )
        with cgutils.if_unlikely(builder, outside):
            context.call_conv.return_user_exc(builder, IndexError, ("out of bounds",))
    return builder.bitcast(builder.gep(text.data, [at]), kind.as_pointer())


def _load(context: Any, builder: Any, signature: Any, values: Any, kind: Any, size: int) -> Any:
    return builder.load(_address(context, builder, signature, values, kind, size), align=1)


def _spread(builder: Any, word: Any) -> Any:
    """A vector with the same byte in every lane."""
    first = builder.insert_element(VECTOR(None), builder.trunc(word, BYTE), WORD(0))
    return builder.shuffle_vector(first, first, ir.VectorType(ir.IntType(32), VECTOR_BYTES)(None))


def _byte_at(_: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(_load(context, builder, signature, values, BYTE, 1), WORD)

    return INT(text, INT), emit


def _word_at(_: Any, text: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _load(context, builder, signature, values, WORD, 8)

    return INT(text, INT), emit


def _quad_at(_: Any, quads: Any, at: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.zext(_load(context, builder, signature, values, QUAD, 1), WORD)

    return INT(quads, INT), emit


def _bytes_between(_: Any, text: Any, at: Any, low: Any, high: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        chunk = _load(context, builder, signature, values, VECTOR, VECTOR_BYTES)
        above_low = builder.sub(chunk, _spread(builder, values[2]))
        width = _spread(builder, builder.sub(values[3], values[2]))
        inside = builder.icmp_unsigned("<=", above_low, width)
        return builder.zext(builder.bitcast(inside, ir.IntType(VECTOR_BYTES)), WORD)

    return INT(text, INT, INT, INT), emit


def _bytes_alike(_: Any, text: Any, at: Any, other: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        one, another = (
            _load(context, builder, signature, (values[0], place), VECTOR, VECTOR_BYTES)
            for place in values[1:]
        )
        alike = builder.icmp_unsigned("==", one, another)
        return builder.zext(builder.bitcast(alike, ir.IntType(VECTOR_BYTES)), WORD)

    return INT(text, INT, INT), emit


def _digits_before(_: Any, text: Any, end: Any, count: Any, decimals: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        text, end, count, decimals = values
        after_point, before_point = (
            _load(context, builder, signature, (text, start), VECTOR, VECTOR_BYTES)
            for start in (builder.sub(end, WORD(VECTOR_BYTES + shift)) for shift in (0, 1))
        )
        places = VECTOR(list(reversed(range(VECTOR_BYTES))))
        is_decimal = builder.icmp_signed("<", places, _spread(builder, decimals))
        is_digit = builder.icmp_signed("<", places, _spread(builder, count))
        digits = builder.select(is_decimal, after_point, before_point)
        digits = builder.select(
            is_digit, builder.and_(digits, _spread(builder, WORD(15))), VECTOR(None)
        )
        top, middle, low = _by_eights(builder, digits)[1:]
        upper = builder.add(builder.mul(top, WORD(10**8)), middle)
        number = builder.add(builder.mul(upper, WORD(10**8)), low)
        return builder.select(builder.icmp_unsigned("<", top, WORD(100)), number, WORD(-1))

    return INT(text, INT, INT, INT), emit


def _by_eights(builder: Any, digits: Any) -> list[Any]:
    """The number that each eight digits of a vector spell, by joining neighbours three times."""
    for half in (8, 16, 32):
        lanes = ir.VectorType(ir.IntType(2 * half), 4 * VECTOR_BYTES // half)
        pairs, scale = builder.bitcast(digits, lanes), 10 ** (half // 8)
        shift = lanes([half] * lanes.count)
        if half < 32:
            product = builder.mul(pairs, lanes([(scale << half) + 1] * lanes.count))
            digits = builder.lshr(product, shift)
        else:  # Few processors multiply whole words in a vector.
            first = builder.and_(pairs, lanes([2**half - 1] * lanes.count))
            scaled = builder.mul(first, lanes([scale] * lanes.count))
            digits = builder.add(scaled, builder.lshr(pairs, shift))
    return [builder.extract_element(digits, WORD(lane)) for lane in range(lanes.count)]


def _copy_vector(_: Any, source: Any, at: Any, target: Any, to: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _load(context, builder, signature, values, VECTOR, VECTOR_BYTES)
        place = _address(context, builder, signature, values[2:], VECTOR, VECTOR_BYTES)
        builder.store(vector, place, align=1)
        return context.get_dummy_value()

    return numba.none(source, INT, target, INT), emit


def _quads_at(context: Any, builder: Any, kind: Any, quads: Any, at: Any) -> Any:
    return _address(context, builder, numba.none(kind), (quads, at), QUADS, VECTOR_QUADS)


def _steps_of_bits(builder: Any, byte: Any) -> Any:
    """A vector of the places of a byte's set bits, and then zeros."""
    rows = (bytes(step for step in range(8) if bits >> step & 1) for bits in range(256))
    content = bytearray().join(row.ljust(8, b"\0") for row in rows)
    name = builder.module.get_unique_name("steps_of_bits")
    table = cgutils.global_constant(builder, name, cgutils.make_bytearray(content))
    row = builder.gep(builder.bitcast(table, WORD.as_pointer()), [byte])
    steps = builder.bitcast(builder.load(row, align=1), ir.VectorType(BYTE, VECTOR_QUADS))
    return builder.zext(steps, QUADS)


def _list_quads(_: Any, text: Any, at: Any, chosen: Any, quads: Any, to: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        near = _load(context, builder, signature, values, ir.VectorType(BYTE, 16), 16)
        order = [lane + place for lane in range(VECTOR_QUADS) for place in range(4)]
        every = builder.shuffle_vector(near, near, ir.VectorType(QUAD, VECTOR_BYTES)(order))
        every, steps = builder.bitcast(every, QUADS), _steps_of_bits(builder, values[2])
        listed = QUADS(None)
        for lane in map(QUAD, range(VECTOR_QUADS)):  # LLVM makes one permutation of this.
            quad = builder.extract_element(every, builder.extract_element(steps, lane))
            listed = builder.insert_element(listed, quad, lane)
        builder.store(listed, _quads_at(context, builder, quads, *values[3:]), align=4)
        return context.get_dummy_value()

    return numba.none(text, INT, INT, quads, INT), emit


def _running_sums(_: Any, quads: Any, count: Any, stride: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        def lanes(vector: Any, order: list[int]) -> Any:
            """Lane 8 is zero."""
            return builder.shuffle_vector(vector, QUADS(None), QUADS(order))

        single = builder.icmp_signed("==", values[2], WORD(1))
        carry, seen = (cgutils.alloca_once_value(builder, QUADS(None)) for _ in range(2))
        with cgutils.for_range_slice(builder, WORD(0), values[1], WORD(VECTOR_QUADS)) as (at, _):
            place = _quads_at(context, builder, quads, values[0], at)
            sums = builder.load(place, align=4)
            neighbours = lanes(sums, [8, 0, 1, 2, 8, 4, 5, 6])
            sums = builder.select(single, builder.add(sums, neighbours), sums)
            sums = builder.add(sums, lanes(sums, [8, 8, 0, 1, 8, 8, 4, 5]))
            lower = lanes(sums, [8, 8, 8, 8, 3, 3, 3, 3]), lanes(sums, [8, 8, 8, 8, 2, 3, 2, 3])
            sums = builder.add(sums, builder.select(single, *lower))
            total = builder.select(single, lanes(sums, [7] * 8), lanes(sums, [6, 7] * 4))
            sums = builder.add(sums, builder.load(carry))
            builder.store(sums, place, align=4)
            builder.store(builder.add(builder.load(carry), total), carry)
            builder.store(builder.or_(builder.load(seen), sums), seen)
        each = (builder.extract_element(builder.load(seen), QUAD(n)) for n in range(VECTOR_QUADS))
        return builder.zext(functools.reduce(builder.or_, each), WORD)

    return INT(quads, INT, INT), emit


def _seldom(_: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind = ir.FunctionType(ir.VoidType(), [])
        nothing = cgutils.get_or_insert_function(builder.module, kind, "llvm.sideeffect")
        set.add(builder.call(nothing, []).attributes, "cold")  # llvmlite does not know this one.
        return context.get_dummy_value()

    return numba.none(), emit


def _prefetch(_: Any, array: Any, row: Any) -> Any:
    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        rows = context.make_array(array)(context, builder, values[0])
        offset = builder.mul(values[1], builder.extract_value(rows.strides, 0))
        address = builder.gep(builder.bitcast(rows.data, BYTE.as_pointer()), [offset])
        flag = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, flag, flag, flag])
        function = cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0")
        builder.call(function, [address, flag(0), flag(3), flag(1)])  # Read, keep, data.
        return context.get_dummy_value()

    return numba.none(array, INT), emit


def _multiply_high(builder: Any, left: Any, right: Any) -> Any:
    product = builder.mul(builder.zext(left, DOUBLE_WORD), builder.zext(right, DOUBLE_WORD))
    return builder.trunc(builder.lshr(product, DOUBLE_WORD(64)), WORD)


byte_at = intrinsic(_byte_at)
word_at = intrinsic(_word_at)
quad_at = intrinsic(_quad_at)
bytes_between = intrinsic(_bytes_between)
bytes_alike = intrinsic(_bytes_alike)
digits_before = intrinsic(_digits_before)
copy_vector = intrinsic(_copy_vector)
list_quads = intrinsic(_list_quads)
running_sums = intrinsic(_running_sums)
seldom = intrinsic(_seldom)
prefetch = intrinsic(_prefetch)
trailing_zeros = _unary(INT, INT, lambda builder, word: builder.cttz(word, cgutils.false_bit))
leading_zeros = _unary(INT, INT, lambda builder, word: builder.ctlz(word, cgutils.false_bit))
count_ones = _unary(INT, INT, lambda builder, word: builder.ctpop(word))
shift_right = _binary(INT, lambda builder, word, places: builder.lshr(word, places))
multiply_high = _binary(INT, _multiply_high)
unsigned_below = _binary(numba.boolean, lambda builder, a, b: builder.icmp_unsigned("<", a, b))
bits_of_float = _unary(INT, numba.float64, lambda builder, value: builder.bitcast(value, WORD))
