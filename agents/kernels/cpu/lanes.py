"""A Numba number type that is 16 floats wide: one value for each of 16 datapoints.

A kernel is written as the scalar code for one datapoint, and compiles to the CPU's vector
instructions. Left to vectorise loops by itself, Numba keeps running sums in memory and checks
arrays for overlap in every short loop, which made attention about twice as slow.
"""

import operator
from collections.abc import Callable
from typing import Any, TypeAlias

from llvmlite import ir  # type: ignore[import-untyped, unused-ignore]
from numba import extending, types
from numba.core import cgutils

LANES = 16

Lanes: TypeAlias = Any
"""16 floats. `+`, `-`, `*` and `/` work lane by lane, and repeat an ordinary number."""
Array: TypeAlias = Any
"""A Numba array, of floats or of `Lanes`."""

# Numba's annotations do not describe how its extension API is called.
_api: Any = extending
_codegen: Any = cgutils
_intrinsic: Callable[[Callable[..., Any]], Callable[..., Any]] = _api.intrinsic

_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_WORDS = ir.VectorType(ir.IntType(32), LANES)


class _LanesType(types.Type):
    pass


_LANES = _LanesType("lanes")
_api.register_model(_LanesType)(
    lambda manager, kind: _api.models.PrimitiveModel(manager, kind, _FLOATS)
)


@_intrinsic
def as_lanes(_: Any, floats: Any) -> Any:
    """View a contiguous float32 array [..., 16 × n] as `Lanes` [..., n]."""
    result = types.Array(_LANES, floats.ndim, "C", aligned=False)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        source = context.make_array(floats)(context, builder, args[0])
        view = context.make_array(result)(context, builder)
        *shape, last = _codegen.unpack_tuple(builder, source.shape)
        *strides, _ = _codegen.unpack_tuple(builder, source.strides)
        context.populate_array(
            view,
            data=builder.bitcast(source.data, view.data.type),
            shape=[*shape, builder.sdiv(last, last.type(LANES))],
            strides=[*strides, last.type(4 * LANES)],
            itemsize=4 * LANES,
            meminfo=source.meminfo,
        )
        context.nrt.incref(builder, floats, args[0])
        return view._getvalue()  # noqa: SLF001 (how Numba gives an array's value)

    return (result(floats), emit) if (floats.dtype, floats.layout) == (types.float32, "C") else None


def _repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, 1)(None), value, ir.IntType(32)(0))
    return builder.shuffle_vector(single, single, ir.VectorType(ir.IntType(32), count)(None))


def _on_vectors(instructions: Callable[..., Any]) -> Callable[..., Any]:
    """Numba's code generator for `instructions(builder, *vectors)`, given lanes or numbers."""

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        vectors = [
            value
            if kind == _LANES
            else _repeat(builder, context.cast(builder, value, kind, types.float32), LANES)
            for kind, value in zip(signature.args, args, strict=True)
        ]
        return instructions(builder, *vectors)

    return emit


def _define_operator(instruction: str, *operators: Any) -> None:
    # "contract" lets a product and a sum become one instruction.
    emit = _on_vectors(lambda builder, a, b: getattr(builder, instruction)(a, b, "", ["contract"]))
    for each in operators:
        _api.type_callable(each)(lambda _: lambda a, b: _LANES if _LANES in (a, b) else None)
        for operands in ((_LANES, _LANES), (_LANES, types.Number), (types.Number, _LANES)):
            _api.lower_builtin(each, *operands)(emit)


_define_operator("fadd", operator.add, operator.iadd)
_define_operator("fsub", operator.sub, operator.isub)
_define_operator("fmul", operator.mul, operator.imul)
_define_operator("fdiv", operator.truediv, operator.itruediv)


def _unary(instructions: Callable[[Any, Any], Any], result: Any = _LANES) -> Any:
    return _intrinsic(lambda _, x: (result(x), _on_vectors(instructions)))


def _call_llvm(builder: Any, name: str, x: Any) -> Any:
    kind = ir.FunctionType(_FLOATS, [_FLOATS])
    function = _codegen.get_or_insert_function(builder.module, kind, f"llvm.{name}.v{LANES}f32")
    return builder.call(function, [x])


def _power_of_two(builder: Any, whole: Any) -> Any:
    # Adding 2^23 leaves a whole number in the low bits, from where it moves into the exponent.
    biased = builder.bitcast(builder.fadd(whole, _FLOATS(2.0**23 + 127)), _WORDS)
    return builder.bitcast(builder.shl(biased, _WORDS(23)), _FLOATS)


def _sum_lanes(builder: Any, x: Any) -> Any:
    for half in (8, 4, 2, 1):
        upper = _WORDS([(lane + half) % LANES for lane in range(LANES)])
        x = builder.fadd(x, builder.shuffle_vector(x, x, upper))
    return builder.extract_element(x, ir.IntType(32)(0))


repeat = _unary(lambda _, x: x)
absolute = _unary(lambda builder, x: _call_llvm(builder, "fabs", x))
floor = _unary(lambda builder, x: _call_llvm(builder, "floor", x))
sqrt = _unary(lambda builder, x: _call_llvm(builder, "sqrt", x))
power_of_two = _unary(_power_of_two)
sum_lanes = _unary(_sum_lanes, types.float32)


@_intrinsic
def if_less(_: Any, a: Any, b: Any, then: Any, otherwise: Any) -> Any:
    """`then if a < b else otherwise`, lane by lane."""
    return _LANES(a, b, then, otherwise), _on_vectors(
        lambda builder, a, b, *choices: builder.select(builder.fcmp_ordered("<", a, b), *choices)
    )


@_intrinsic
def random_integers(_: Any, counter: Any) -> Any:
    """Lanes that are uniform on 0 to 65,535: a hash of `counter`, so backward can repeat it."""
    words = ir.VectorType(ir.IntType(32), LANES // 2)

    def emit(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        x = builder.mul(_repeat(builder, args[0], words.count), words(words.count))
        x = builder.add(x, words(list(range(words.count))))
        # Wellons's lowbias32 hash. Each of its words serves two lanes.
        for shift, factor in ((16, 0x7FEB352D), (15, 0x846CA68B), (16, 1)):
            x = builder.mul(builder.xor(x, builder.lshr(x, words(shift))), words(factor))
        return builder.uitofp(builder.bitcast(x, ir.VectorType(ir.IntType(16), LANES)), _FLOATS)

    return _LANES(types.uint32), emit
