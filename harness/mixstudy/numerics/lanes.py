"""A numba type for LANES numbers in vector registers, with arithmetic like a short NumPy array.

Every operation rounds as IEEE 754 says, lane by lane, so results do not depend on how wide the
processor's own vectors are. A plain number beside a vector stands for that number in each lane.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from mixstudy.numerics.arrays import LANES

Lanes = NDArray[Any]  # what the type checker sees
_INDEX = ir.IntType(32)


class Vector(types.Type):  # type: ignore[misc]
    def __init__(self, dtype: Any) -> None:
        self.dtype = dtype
        super().__init__(f"Lanes({dtype})")


@register_model(Vector)
class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, vector: Vector) -> None:
        lane = manager.lookup(vector.dtype).get_value_type()
        super().__init__(manager, vector, ir.VectorType(lane, LANES))


SINGLES, DOUBLES = Vector(types.float32), Vector(types.float64)
WORDS, MASK = Vector(types.uint32), Vector(types.boolean)


def _shuffle(builder: Any, vector: Any, order: list[int]) -> Any:
    return builder.shuffle_vector(vector, vector, ir.VectorType(_INDEX, len(order))(order))


def _spread(context: Any, builder: Any, value: Any, given: Any, wanted: Vector) -> Any:
    if isinstance(given, Vector):
        return value
    lane = context.cast(builder, value, given, wanted.dtype)
    empty = context.get_value_type(wanted)(ir.Undefined)
    return _shuffle(builder, builder.insert_element(empty, lane, _INDEX(0)), [0] * LANES)


def _common_type(given: Any) -> Vector | None:
    vectors = {kind for kind in given if isinstance(kind, Vector)}
    return vectors.pop() if len(vectors) == 1 else None


def _lanewise(emit: Callable[..., Any], masks: int = 0) -> Callable[..., Any]:
    """Code generator for `emit(builder, *vectors)`; the first `masks` arguments pass untouched."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector = _common_type(signature.args[masks:])
        assert vector is not None
        operands = zip(values[masks:], signature.args[masks:], strict=True)
        spread = [_spread(context, builder, value, kind, vector) for value, kind in operands]
        return emit(builder, *values[:masks], *spread)

    return generate


def _define_operator(op: Any, emit: Callable[..., Any], result: Vector | None = None) -> None:
    def typer(left: Any, right: Any) -> Vector | None:
        vector = _common_type((left, right))
        return vector and (result or vector)

    type_callable(op)(lambda context: typer)
    for pair in ((Vector, Vector), (Vector, types.Number), (types.Number, Vector)):
        lower_builtin(op, *pair)(_lanewise(emit))


def _instruction(for_floats: str | None, for_words: str | None) -> Callable[..., Any]:
    def emit(builder: Any, left: Any, right: Any) -> Any:
        is_word = isinstance(left.type.element, ir.IntType)
        return getattr(builder, str(for_words if is_word else for_floats))(left, right)

    return emit


def _comparison(symbol: str) -> Callable[..., Any]:
    return lambda builder, left, right: builder.fcmp_ordered(symbol, left, right)


for _name, _instructions in {
    "add": ("fadd", "add"),
    "sub": ("fsub", "sub"),
    "mul": ("fmul", "mul"),
    "truediv": ("fdiv", None),
    "and": (None, "and_"),
    "or": (None, "or_"),
    "xor": (None, "xor"),
    "lshift": (None, "shl"),
    "rshift": (None, "lshr"),
}.items():
    for _form in (f"__{_name}__", f"__i{_name}__"):
        _define_operator(getattr(operator, _form), _instruction(*_instructions))
for _op, _symbol in {operator.lt: "<", operator.gt: ">", operator.ge: ">="}.items():
    _define_operator(_op, _comparison(_symbol), MASK)


def _llvm(name: str) -> Callable[..., Any]:
    def emit(builder: Any, *vectors: Any) -> Any:
        kind = vectors[0].type
        full_name = f"llvm.{name}.v{LANES}{kind.element.intrinsic_name}"
        signature = ir.FunctionType(kind, [kind] * len(vectors))
        function = cgutils.get_or_insert_function(builder.module, signature, full_name)
        return builder.call(function, vectors)

    return emit


def _pick(symbol: str) -> Callable[..., Any]:
    return lambda builder, a, b: builder.select(builder.fcmp_ordered(symbol, a, b), a, b)


def _typed(emit: Callable[..., Any], *given: Any, masks: int = 0) -> Any:
    vector = _common_type(given[masks:])
    return vector and (vector(*given), _lanewise(emit, masks))


def _unary(emit: Callable[..., Any]) -> Callable[[Lanes], Lanes]:
    return intrinsic(lambda typing, x: _typed(emit, x))  # type: ignore[no-any-return]


def _binary(emit: Callable[..., Any]) -> Callable[[Any, Any], Lanes]:
    return intrinsic(lambda typing, x, y: _typed(emit, x, y))  # type: ignore[no-any-return]


def _conversion(instruction: str, wanted: Vector) -> Callable[[Lanes], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return getattr(builder, instruction)(values[0], context.get_value_type(wanted))

    return intrinsic(lambda typing, x: (wanted(x), generate))  # type: ignore[no-any-return]


def _constant(wanted: Vector) -> Callable[[float], Lanes]:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return _spread(context, builder, values[0], signature.args[0], wanted)

    return intrinsic(lambda typing, x: (wanted(x), generate))  # type: ignore[no-any-return]


def _reduction(emit: Callable[..., Any]) -> Callable[[Lanes], Any]:
    """Fold the lanes in halves: a fixed order, so the rounding is fixed too."""

    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        vector, width = values[0], LANES
        while width := width // 2:
            halves = (list(range(start, start + width)) for start in (0, width))
            vector = emit(builder, *(_shuffle(builder, vector, half) for half in halves))
        return builder.extract_element(vector, _INDEX(0))

    return intrinsic(lambda typing, x: (x.dtype(x), generate))  # type: ignore[no-any-return]


singles, doubles, words = _constant(SINGLES), _constant(DOUBLES), _constant(WORDS)
widen = _conversion("fpext", DOUBLES)
bits_of, from_bits = _conversion("bitcast", WORDS), _conversion("bitcast", SINGLES)
signed_to_singles = _conversion("sitofp", SINGLES)
sqrt, absolute = _unary(_llvm("sqrt")), _unary(_llvm("fabs"))
maximum, minimum = _binary(_pick(">")), _binary(_pick("<"))  # the second argument, if one is NaN
lane_sum, lane_product = _reduction(ir.IRBuilder.fadd), _reduction(ir.IRBuilder.fmul)
lane_maximum, any_lane = _reduction(_pick(">")), _reduction(ir.IRBuilder.or_)


def _fma(typing: Any, x: Any, y: Any, z: Any) -> Any:
    return _typed(_llvm("fma"), x, y, z)


def _where(typing: Any, mask: Any, yes: Any, no: Any) -> Any:
    return _typed(ir.IRBuilder.select, mask, yes, no, masks=1)


def _address(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    """Pointer to `array[index]`, a row of LANES numbers; a flat array is taken as such rows."""
    kind, index_kind = signature.args[:2]
    array = context.make_array(kind)(context, builder, values[0])
    shape = cgutils.unpack_tuple(builder, array.shape)
    if isinstance(index_kind, types.BaseTuple):
        indices = zip(cgutils.unpack_tuple(builder, values[1]), index_kind, strict=True)
    else:
        indices = zip([values[1]], [index_kind], strict=True)
    row = context.get_constant(types.intp, 0)
    for extent, (index, given) in zip(shape[:-1] or shape, indices, strict=True):
        row = builder.add(builder.mul(row, extent), context.cast(builder, index, given, types.intp))
    rows = builder.bitcast(array.data, context.get_value_type(Vector(kind.dtype)).as_pointer())
    return builder.gep(rows, [row])


def _load(typing: Any, array: Any, index: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        return builder.load(_address(context, builder, signature, values), align=4)

    return (Vector(array.dtype)(array, index), generate) if array.layout == "C" else None


def _store(typing: Any, array: Any, index: Any, vector: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        builder.store(values[2], _address(context, builder, signature, values), align=4)

    fits = array.layout == "C" and vector == Vector(array.dtype)
    return (types.void(array, index, vector), generate) if fits else None


fma: Callable[[Any, Any, Any], Lanes] = intrinsic(_fma)  # x * y + z, rounded once
where: Callable[[Lanes, Any, Any], Lanes] = intrinsic(_where)
load: Callable[[NDArray[Any], Any], Lanes] = intrinsic(_load)
store: Callable[[NDArray[Any], Any, Lanes], None] = intrinsic(_store)
