"""All that changes from step to step is in tensors, so that a step can run under `jit`."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _core
from .._core import Device, Tensor, asarray, reshape
from .._trees import leaves, leaves_like, mapped

# Small parameters share their state, which takes a few kernels instead of a few for each.
_MAX_GROUP_SIZE = 2**20


class _Group:
    """Parameters of one dtype and device, as one vector of real numbers."""

    def __init__(self, first: Tensor, lr: float | Tensor) -> None:
        self.params: list[Tensor] = []
        self.size, self.given_dtype = 0, first.dtype
        self.dtype = np.promote_types(np.finfo(first.dtype).dtype, np.float32)
        self.lr = _core.full((), lr, self.dtype, device=first.device)
        self.state: dict[str, Tensor] = {}

    @property
    def device(self) -> Device:
        return self.lr.device

    def takes(self, x: Tensor) -> bool:
        is_alike = x.dtype == self.given_dtype and x.device == self.device
        return is_alike and self.size + x.size <= _MAX_GROUP_SIZE

    def append(self, x: Tensor) -> None:
        self.params.append(x)
        self.size += x.size * (2 if x.dtype.kind == "c" else 1)

    def keep(self, name: str, shape: int | tuple[()]) -> None:
        self.state[name] = _core.zeros(shape, self.dtype, device=self.device)
        _core.start(self.state[name])

    def joined(self, tensors: Sequence[Tensor], imaginary_sign: int = 1) -> Tensor:
        flat = _core.concat(tensors, None)
        if flat.dtype.kind == "c":
            flat = _core.concat([_core.real(flat), _core.imag(flat) * imaginary_sign])
        return asarray(flat, self.dtype)

    def move(self, change: Callable[[slice], Tensor], factor: Tensor | None = None) -> None:
        """Scales each parameter by any factor, and subtracts the change for its part."""
        start, half = 0, self.size // 2
        for x in self.params:
            step = change(slice(start, start + x.size))
            if x.dtype.kind == "c":
                step = step + change(slice(half + start, half + start + x.size)) * 1j
            x[...] = (x if factor is None else x * factor) - reshape(step, x.shape)
            start += x.size
        _core.start(*self.params)


def _check_range(op: str, name: str, value: float, limit: float = math.inf) -> None:
    if not 0 <= value < limit:
        bounds = "finite and not negative" if limit == math.inf else f"from 0 to under {limit}"
        raise ValueError(f"{op}: {name} must be {bounds}, not {value}")


class _Optimiser:
    def __init__(self, params: Any, lr: float, weight_decay: float) -> None:
        op, tensors = type(self).__name__, leaves(params)
        _check_range(op, "lr", lr)
        _check_range(op, "weight_decay", weight_decay)
        if not tensors:
            raise ValueError(f"{op}: there are no parameters")
        if len(set(map(id, tensors))) < len(tensors):
            raise ValueError(f"{op}: a tensor is among the parameters twice")
        self._params, self._weight_decay = mapped(lambda x: x, params), weight_decay
        self._groups: list[_Group] = []
        for x in tensors:
            if not isinstance(x, Tensor) or x.dtype.kind not in "fc":
                given = x.dtype if isinstance(x, Tensor) else type(x).__name__
                raise TypeError(f"{op}: parameters must be tensors of floats, not {given}")
            if not _core.is_writable(x):
                raise ValueError(f"{op}: a parameter is read-only; pass an array() of it")
            if not self._groups or not self._groups[-1].takes(x):
                self._groups.append(_Group(x, lr))
            self._groups[-1].append(x)

    @property
    def lr(self) -> Tensor:
        """The learning rate. Set it to a number or a 0-d tensor, between steps or within one."""
        return _core.tensor(self._groups[0].lr)

    @lr.setter
    def lr(self, value: float | Tensor) -> None:
        if not isinstance(value, Tensor):
            _check_range(type(self).__name__, "lr", value)
        for group in self._groups:
            group.lr[...] = asarray(value, group.dtype, device=group.device)

    def step(self, grads: Any) -> None:
        """Change the parameters, by gradients that have their structure and shapes."""
        name = f"{type(self).__name__}.step: grads"
        given = iter(leaves_like(self._params, grads, name))
        # All are checked before any parameter changes.
        checked = [[_checked(name, next(given), x) for x in group.params] for group in self._groups]
        for group, gradients in zip(self._groups, checked, strict=True):
            # The gradient of a complex number is the conjugate of the way up.
            self._update(group, group.joined(gradients, -1))

    def _decayed(self, group: _Group, gradient: Tensor) -> Tensor:
        if not self._weight_decay:
            return gradient
        return gradient + self._weight_decay * group.joined(group.params)

    def _update(self, group: _Group, gradient: Tensor) -> None:
        raise NotImplementedError


def _checked(name: str, gradient: Any, x: Tensor) -> Tensor:
    if gradient is None:
        raise ValueError(f"{name} has None for a parameter of shape {x.shape}")
    result = asarray(gradient, x.dtype, device=x.device)
    if result.shape != x.shape:
        raise ValueError(f"{name} has shape {result.shape} for a parameter of shape {x.shape}")
    return result


class SGD(_Optimiser):
    """Gradient descent, with momentum and weight decay as PyTorch defines them."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        *,
        momentum: float = 0.0,
        weight_decay: float = 0.0,
        nesterov: bool = False,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        _check_range("SGD", "momentum", momentum)
        self._momentum, self._nesterov = momentum, nesterov
        for group in self._groups if momentum else ():
            group.keep("velocity", group.size)

    def _update(self, group: _Group, gradient: Tensor) -> None:
        gradient = self._decayed(group, gradient)
        if self._momentum:
            velocity = group.state["velocity"]
            velocity[...] = velocity * self._momentum + gradient
            _core.start(velocity)
            gradient = gradient + self._momentum * velocity if self._nesterov else velocity
        group.move(lambda part: gradient[part] * group.lr)


class Adam(_Optimiser):
    """Kingma and Ba's Adam, as PyTorch defines it. With `decoupled_weight_decay` it is AdamW."""

    def __init__(
        self,
        params: Any,
        lr: float = 1e-3,
        *,
        betas: tuple[float, float] = (0.9, 0.999),
        eps: float = 1e-8,
        weight_decay: float = 0.0,
        decoupled_weight_decay: bool = False,
    ) -> None:
        super().__init__(params, lr, weight_decay)
        first, second = self._betas = betas
        _check_range("Adam", "betas[0]", first, 1)
        _check_range("Adam", "betas[1]", second, 1)
        _check_range("Adam", "eps", eps)
        self._eps, self._is_decoupled = eps, decoupled_weight_decay
        for group in self._groups:
            group.keep("mean", group.size)
            group.keep("mean_square", group.size)
            group.keep("steps", ())

    def _update(self, group: _Group, gradient: Tensor) -> None:
        if not self._is_decoupled:
            gradient = self._decayed(group, gradient)
        mean, mean_square, steps = group.state.values()
        count = steps + 1

        def averages(part: slice) -> tuple[Tensor, Tensor]:
            old, old_square, new = mean[part], mean_square[part], gradient[part]
            return (
                old + (new - old) * (1 - self._betas[0]),
                old_square + (_core.square(new) - old_square) * (1 - self._betas[1]),
            )

        # The averages began at zero, and have this much of their weight so far.
        first, second = (-_core.expm1(count * math.log(b)) if b else 1 for b in self._betas)
        rate = group.lr / first

        def change(part: slice) -> Tensor:
            average, average_square = averages(part)
            return average * rate / (_core.sqrt(average_square / second) + self._eps)

        decays = self._is_decoupled and self._weight_decay
        group.move(change, 1 - group.lr * self._weight_decay if decays else None)
        # Each parameter's kernel has repeated this work, so that no kernel waits for another.
        state = [*averages(slice(None)), steps + 1]
        _core.start(*state)
        mean[...], mean_square[...], steps[...] = state
