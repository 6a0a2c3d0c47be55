"""Lanczos sampling of a run of pixels, as vector operations that LLVM misses in plain loops.

This is the only code that is written for llvmlite, and only kernel.py may import it.
Numba's cache watches only kernel.py: after a change here, touch that file.
"""

from typing import Any

import numba
import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

TAPS, PHASES = 8, 64
LONGEST_RUN = 8


def lanczos_table() -> np.ndarray:
    """Row p weighs eight pixels for a place p / PHASES past the fourth."""
    distance = np.arange(TAPS) - (TAPS // 2 - 1) - np.arange(PHASES)[:, None] / PHASES
    weights = np.sinc(distance) * np.sinc(distance / (TAPS // 2))
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


@intrinsic
def add_run(
    _: Any, pixels: Any, window: Any, table: Any, phases: Any, out: Any, run: Any, ramp: Any
) -> Any:
    """Add `count` neighbouring samples to `out[at:]`, sample i times `weight + i · step`.

    `window` is (start, stride) of their 8×16 flat `pixels`, `phases` is (across, down), `run` is
    (at, count) and `ramp` is (weight, step). It touches LONGEST_RUN of `out`. If that, the
    window or a phase is out of bounds, it raises IndexError.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        arrays = [
            context.make_array(signature.args[i])(context, builder, arguments[i]) for i in (0, 2, 4)
        ]
        pixel_data, weights, out_data = (array.data for array in arrays)
        (start, stride), (across, down), (at, count), (weight, step) = (
            numba.core.cgutils.unpack_tuple(builder, arguments[i]) for i in (1, 3, 5, 6)
        )
        real, integer, wide = ir.FloatType(), ir.IntType(32), LONGEST_RUN + TAPS
        reals = ir.VectorType(real, LONGEST_RUN)

        def check(first: Any, length: int, array: Any) -> None:
            last = builder.sub(array.nitems, first.type(length))
            below, above = (
                builder.icmp_signed("<", first, first.type(0)),
                builder.icmp_signed(">", first, last),
            )
            with builder.if_then(builder.or_(below, above), likely=False):
                context.call_conv.return_user_exc(builder, IndexError, ("a run is out of bounds",))

        for first in (start, builder.add(start, builder.mul(stride, stride.type(TAPS - 1)))):
            check(first, wide, arrays[0])
        for phase in (across, down):
            check(builder.mul(phase, phase.type(TAPS)), TAPS, arrays[1])
        check(at, LONGEST_RUN, arrays[2])

        def pointer(data: Any, index: Any, kind: Any) -> Any:
            return builder.bitcast(builder.gep(data, [index]), kind.as_pointer())

        def lanes(vector: Any, order: Any) -> Any:
            chosen = ir.Constant(ir.VectorType(integer, len(order)), list(order))
            return builder.shuffle_vector(vector, vector, chosen)

        def spread(value: Any, width: int) -> Any:
            empty = ir.Constant(ir.VectorType(value.type, 1), None)
            return lanes(builder.insert_element(empty, value, integer(0)), [0] * width)

        def filtered(rows: list[Any], phase: Any) -> Any:
            first, total = builder.mul(phase, phase.type(TAPS)), None
            for tap, row in enumerate(rows):
                factor = builder.load(builder.gep(weights, [builder.add(first, first.type(tap))]))
                term = builder.fmul(row, spread(factor, row.type.count), flags=["fast"])
                total = term if total is None else builder.fadd(total, term, flags=["fast"])
            return total

        rows, stored = [], ir.VectorType(context.get_value_type(signature.args[0].dtype), wide)
        for _ in range(TAPS):
            values = builder.load(pointer(pixel_data, start, stored), align=1)
            values = builder.zext(values, ir.VectorType(integer, wide))
            rows.append(builder.sitofp(values, ir.VectorType(real, wide)))
            start = builder.add(start, stride)
        line = filtered(rows, down)
        samples = filtered([lanes(line, range(i, i + LONGEST_RUN)) for i in range(TAPS)], across)

        index = ir.Constant(reals, [float(i) for i in range(LONGEST_RUN)])
        factors = builder.fadd(
            spread(weight, LONGEST_RUN), builder.fmul(index, spread(step, LONGEST_RUN))
        )
        wanted = builder.fcmp_ordered("<", index, spread(builder.sitofp(count, real), LONGEST_RUN))
        terms = builder.select(wanted, builder.fmul(samples, factors), ir.Constant(reals, None))
        target = pointer(out_data, at, reals)
        builder.store(builder.fadd(builder.load(target, align=4), terms), target, align=4)

    pair, ramp = numba.types.UniTuple(numba.intp, 2), numba.types.UniTuple(numba.float32, 2)
    return numba.void(pixels, pair, table, pair, out, pair, ramp), generate
