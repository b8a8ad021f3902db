"""Elementwise ops that users write in GLSL."""

import contextvars
import functools
import itertools
import re
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike

from . import _core
from ._core import Device, DeviceError, Tensor
from ._functions.arguments import device_of, is_scalar, tensors_or_scalars
from ._wrapping import as_of_call

_GLSL_TYPES = {
    "bool": "bool",
    **dict.fromkeys(["int8", "int16", "int32"], "int"),
    **dict.fromkeys(["uint8", "uint16", "uint32"], "uint"),
    **dict.fromkeys(["float16", "float32"], "float"),
    **{"float64": "double", "complex64": "vec2", "complex128": "dvec2"},
}
_MAX_INPUTS = 10
# The user's lines count on from here, where none of ours reach, so any driver's log shows which.
_LINE_ZERO = 700_000
_LOG_ENTRY = re.compile(r"\b(7\d{5})\b(?:\(\d+\))?[):\s]*(.*)")
_COMMENT = re.compile(r"//[^\n]*|/\*.*?\*/", re.DOTALL)
_RETURN = re.compile(r"\breturn\b([^;]*);")


def _glsl_type(dtype: np.dtype[Any]) -> str:
    if dtype.name not in _GLSL_TYPES:
        raise TypeError(f"elementwise: GLSL has no type for {dtype}; use a 32-bit dtype")
    return _GLSL_TYPES[dtype.name]


def _without_comments(source: str) -> str:
    """With the same line numbers."""
    return _COMMENT.sub(lambda comment: " " + "\n" * comment[0].count("\n"), source)


def _returning(expression: str, dtype: np.dtype[Any]) -> str:
    """With a conversion, since GLSL ES makes none by itself."""
    glsl_type = _glsl_type(dtype)
    if dtype.kind != "c":
        return f"return {glsl_type}(({expression}));"
    # vec2 of a real number would repeat it as the imaginary part.
    return f"return {glsl_type[:-1]}3(({expression}), {glsl_type}(0)).xy;"


class _Variant:
    """An op's function for one pair of dtypes."""

    def __init__(
        self, source: str, names: tuple[str, ...], dtype: np.dtype[Any], result: np.dtype[Any]
    ) -> None:
        code = _without_comments(source).rstrip()
        if re.search(r"\breturn\b", code):
            code = _RETURN.sub(lambda found: _returning(found[1], result), code)
        else:
            code = _returning(code.removesuffix(";"), result)
        parameters = ", ".join(f"{_glsl_type(dtype)} {name}" for name in names)
        head, body = f"(\n#line {_LINE_ZERO}\n{parameters}) {{", f"\n{code} }}\n#line 1\n"
        loops = bool(re.search(r"\b(for|while)\b", code))
        self._op = _core.CustomOp(head + body, len(names), dtype, result, loops)
        # The trial gets zeros and leaves at once, since a loop may never end on made-up values.
        leave = f"if ({names[0]} == {_glsl_type(dtype)}(0)) return {_glsl_type(result)}(0);"
        self._trial = _core.CustomOp(head + leave + body, len(names), dtype, result, loops)
        self._lines = [f"inputs: {', '.join(names)}", *source.split("\n")]
        self._dtype, self._arity = dtype, len(names)
        self._compiles_on: set[tuple[str, str | None]] = set()

    def _explain(self, error: DeviceError) -> Exception:
        entry = _LOG_ENTRY.search(str(error))
        if entry is None:
            return ValueError(f"elementwise: {error}") if "shader" in str(error) else error
        number = min(int(entry[1]) - _LINE_ZERO, len(self._lines) - 1)
        place = f"line {number}" if number else "the names"
        return ValueError(
            f"elementwise: the GLSL does not compile, at {place}:\n"
            f"    {self._lines[number].strip()}\n{entry[2]}"
        )

    def _try_compiling(self, device: Device) -> None:
        """Alone, so that a mistake is raised at the call and spoils nothing that it fuses with."""
        trial = self._trial(*[_core.zeros((), self._dtype, device=device)] * self._arity)
        try:
            _core.synchronize(trial)
        except DeviceError as error:
            raise self._explain(error) from None

    def __call__(self, operands: Sequence[ArrayLike], device: Device) -> Tensor:
        driver = (device.name, device.level)
        if driver not in self._compiles_on:
            # In an empty context, so that the trial shows in nobody's profile.
            contextvars.Context().run(self._try_compiling, device)
            self._compiles_on.add(driver)
        return self._op(*operands)


# So that defining an op again, as a function that is called for each frame may, compiles nothing.
_variant = functools.lru_cache(maxsize=256)(_Variant)


def _parse_names(inputs: str | Sequence[str]) -> tuple[str, ...]:
    names = tuple(inputs.replace(",", " ").split() if isinstance(inputs, str) else inputs)
    if not 1 <= len(names) <= _MAX_INPUTS:
        raise ValueError(f"elementwise: takes 1 to {_MAX_INPUTS} inputs, not {len(names)}")
    for name in names:
        if not (isinstance(name, str) and name.isascii() and name.isidentifier()):
            raise ValueError(f"elementwise: {name!r} is not a name for an input")
    if len(set(names)) < len(names):
        raise ValueError(f"elementwise: the names of the inputs repeat: {', '.join(names)}")
    return names


def _check_source(source: str) -> None:
    """What would reach past the op's own function, into the ops that it fuses with."""
    if not isinstance(source, str):
        raise TypeError(f"elementwise: the GLSL must be a str, not {type(source).__name__}")
    depth, opening = 0, ""
    for number, line in enumerate(_without_comments(source).split("\n"), start=1):
        depths = list(itertools.accumulate([depth, *((c == "{") - (c == "}") for c in line)]))
        depth = depths[-1]
        if 0 in depths:
            opening = f"line {number} has a {{ that is never closed:\n    {line.strip()}"
        if "#" in line or min(depths) < 0 or "/*" in line:
            raise ValueError(
                f"elementwise: line {number} has a preprocessor directive, a stray }} or an open "
                f"comment:\n    {line.strip()}"
            )
    if depth:
        raise ValueError(f"elementwise: {opening}")


def elementwise(
    source: str,
    inputs: str | Sequence[str] = "x",
    *,
    dtype: DTypeLike | None = None,
    out_dtype: DTypeLike | None = None,
) -> Callable[..., Tensor]:
    """Make an op from a GLSL expression, or from statements that `return` its value.

    The op takes one argument for each name in `inputs`, and `out=`. It broadcasts and fuses like
    any other. The arguments are cast to `dtype`, by default the float dtype that they promote to,
    and the result has `out_dtype`, by default the same.
    """
    _check_source(source)
    names = _parse_names(inputs)
    given = None if dtype is None else _core.result_type(dtype)
    given_result = None if out_dtype is None else _core.result_type(out_dtype)
    for each in (given, given_result):
        if each is not None:
            _glsl_type(each)

    @as_of_call
    def op(*arguments: ArrayLike, out: Tensor | None = None) -> Tensor:
        if len(arguments) != len(names):
            raise TypeError(
                f"elementwise: the op takes ({', '.join(names)}), not {len(arguments)} arguments"
            )
        device = device_of(*arguments, out) or _core.default_device()
        if given is None:
            with device:
                operands = tensors_or_scalars(*arguments)
        else:
            operands = [
                x
                if isinstance(x, Tensor) or is_scalar(x)
                else _core.asarray(x, given, device=device)
                for x in arguments
            ]
        if not any(isinstance(each, Tensor) for each in operands):
            operands[0] = _core.asarray(operands[0], given, device=device)
        common = _core.result_type(*operands, 1.0) if given is None else given
        variant = _variant(source, names, common, common if given_result is None else given_result)
        result = variant(operands, device)
        return result if out is None else _core.store_result("elementwise", result, out)

    return op
