"""A call of each public function that is written in Python, found so that new ones are covered."""

import inspect
import itertools
import operator

import numpy as np

import tensorpy as tp

VALUES = {
    "matrix": np.array([[4, 1, 0.5], [1, 5, 2], [0.5, 2, 6]], "float32"),
    "vector": np.array([0.25, 0.5, 0.75], "float32"),
    "indices": np.array([2, 0, 1]),
    "bytes": np.array([5, 130, 77], "uint8"),
    "palette": np.arange(6, dtype="uint8").reshape(2, 3),
    "table": np.array([[2, 0, 1], [0, 1, 2], [1, 2, 0]]),
    "images": np.arange(32, dtype="float32").reshape(1, 4, 4, 2),
    "boxes": np.array([[0, 0, 2, 2], [0, 0.25, 2, 2], [1, 2, 3, 3]], "float32"),
    "steps": np.array([[[0.5]], [[-1]]], "float32"),
    **{f"{n} gates": np.linspace(0.25, 1, n, dtype="float32")[None] for n in (1, 3, 4)},
    "filter": np.arange(16, dtype="float32").reshape(2, 2, 2, 2) - 5,
}
# Tried in turn for each required parameter. A name stands for a tensor of those values.
GUESSES = ["matrix", "vector", "indices", "images", "filter", "table", 1, 0, (2, 2), np.float32]
# For those that no guess fits, or whose tensors are optional.
ARGUMENTS = {
    "einsum": ("ij,jk,kl", "matrix", "matrix", "matrix"),
    "einsum_path": ("ij,jk", "matrix", "matrix"),
    "nn.conv2d_transpose": ("images", "filter", (1, 5, 5, 2)),
    "Tensor.reshape": ("matrix", 9),
    "frompyfunc": ("tp.abs", 1, 1),
    "isdtype": (tp.float32, "numeric"),
    # A guess would find a singular matrix, which LAPACK accepts only by its rounding.
    "linalg.tensorinv": ("matrix", 1),
    "elementwise": ("x",),
    "Generator.normal": ("generator", "vector", "vector"),
    "Generator.uniform": ("generator", 0, "vector"),
    "Generator.exponential": ("generator", "vector"),
    "Generator.integers": ("generator", -5, "indices"),
    "Generator.triangular": ("generator", 0, "vector", 1),
    "Generator.zipf": ("generator", 2),
    "Generator.hypergeometric": ("generator", "indices", 3, "indices"),
    **dict.fromkeys(["stack", "hstack", "vstack", "dstack"], (["matrix", "matrix"],)),
    **dict.fromkeys(["meshgrid", "broadcast_arrays"], ("vector", "vector")),
    "apply_along_axis": ("tp.sum", 0, "matrix"),
    "apply_over_axes": ("tp.sum", "matrix", 0),
    "arange": (3,),
    "image.colormap": ("matrix", "palette"),
    "image.convert": ("matrix", "gray", "hsv"),
    "image.non_max_suppression": ("boxes", "vector"),
    "image.roi_align": ("images", "boxes", [0, 0, 0], 2),
    "nn.rnn": ("steps", "1 gates", "1 gates"),
    "nn.gru": ("steps", "3 gates", "3 gates"),
    "nn.lstm": ("steps", "4 gates", "4 gates"),
    **dict.fromkeys(["grad", "value_and_grad", "checkpoint"], ("tp.sum",)),
    "vjp": ("tp.sin", "matrix"),
    "fromfunction": ("tp.abs", (3,)),
    "mask_indices": (3, "tp.triu"),
    "ravel_multi_index": (["indices", "indices"], (3, 3)),
    "select": ([True], ["vector"]),
    "unpackbits": ("bytes",),
    "column_stack": (["vector", "vector"],),
}
# They take no tensor, or need a GL object, a CUDA device or a protocol's own arguments.
LEFT_OUT = {"jit", "to_cuda", "Tensor.dataToGPU", "Tensor.to_device", "flags", "profile"}
# They take a file or a text.
LEFT_OUT |= {"load", "loadtxt", "genfromtxt", "fromfile", "fromstring", "frombuffer"}
LEFT_OUT |= {"show", "image.read", "image.write", "save", "savetxt", "savez", "savez_compressed"}
# What is reached by syntax or through NumPy.
OTHERS = {
    "x[indices]": (operator.getitem, "matrix", "indices"),
    "x[indices, indices]": (lambda x, i: x[i, i], "matrix", "indices"),
    "x[list]": (operator.getitem, "matrix", [1, 2]),
    "views of one tensor": (lambda x: tp.isclose(x, x.T), "matrix"),
    "keyword": (lambda x, w: tp.average(x, 0, weights=w), "matrix", "vector"),
    "repr": (repr, "matrix"),
    "in": (operator.contains, "matrix", 4),
    "np.std": (np.std, "matrix"),
    "np.average": (lambda x, w: np.average(x, 0, weights=w), "matrix", "vector"),
    "np.concatenate": (np.concatenate, ["matrix", "matrix"]),
    "np.linalg.norm": (np.linalg.norm, "matrix"),
    "np.divmod": (np.divmod, "matrix", "vector"),
    "np.maximum.reduceat": (np.maximum.reduceat, "matrix", "indices"),
    "np.rint": (np.rint, "matrix"),
    "np.add.reduce": (np.add.reduce, "matrix"),
    "np.convolve": (np.convolve, "vector", "vector"),
}


def _is_python(member):
    return inspect.isfunction(inspect.unwrap(member))


def _functions_in(module, prefix=""):
    for name in module.__all__:
        member = getattr(module, name)
        if inspect.ismodule(member):
            yield from _functions_in(member, f"{prefix}{name}.")
        # The functions of tp.random are methods, whose state would differ from call to call.
        elif _is_python(member) and not inspect.ismethod(member):
            yield prefix + name, member


def public_functions():
    found = dict(_functions_in(tp))
    for owner in (tp.Tensor, tp.random.Generator):
        for name, member in inspect.getmembers(owner):
            if not name.startswith("_") and _is_python(member):
                found[f"{owner.__name__}.{name}"] = member
    return {name: function for name, function in found.items() if name not in LEFT_OUT}


def with_tensors(arguments, made=None):
    """The arguments with a new tensor for each name. `made` collects those, with their values."""

    def convert(argument):
        if isinstance(argument, list):
            return list(map(convert, argument))
        if argument == "generator":
            return tp.random.default_rng(0)
        if isinstance(argument, str) and argument.startswith("tp."):
            return getattr(tp, argument[3:])
        if not (isinstance(argument, str) and argument in VALUES):
            return argument
        tensor = tp.tensor(VALUES[argument])
        if made is not None:
            made.append((tensor, VALUES[argument]))
        return tensor

    return list(map(convert, arguments))


def _guess(name, function):
    required = [
        parameter
        for parameter in inspect.signature(function).parameters.values()
        if parameter.default is parameter.empty and parameter.kind != parameter.VAR_KEYWORD
    ]
    choices = [GUESSES] * len(required)
    if name.startswith(("Generator.", "Tensor.")):
        choices[0] = ["generator"] if name.startswith("Generator.") else list(VALUES)
    for arguments in itertools.product(*choices):
        try:
            function(*with_tensors(arguments))
        except (TypeError, ValueError, IndexError, AttributeError):
            continue
        return arguments
    raise LookupError(f"no guess fits {name}: add it to ARGUMENTS")


def public_calls():
    """By name, the function and arguments that it accepts."""
    with tp.Device(backend="cpu"):
        calls = {
            name: (function, ARGUMENTS[name] if name in ARGUMENTS else _guess(name, function))
            for name, function in public_functions().items()
        }
    return calls | {name: (row[0], row[1:]) for name, row in OTHERS.items()}


def functions_by_name():
    """The same functions, without calling any."""
    return public_functions() | {name: row[0] for name, row in OTHERS.items()}
