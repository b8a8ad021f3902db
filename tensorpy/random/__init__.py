"""Random numbers made on the device, with the interfaces of `numpy.random`.

Its code loads when a name is first used, so that it costs `import tensorpy` nothing.
"""

import importlib as _importlib
import typing as _typing

if _typing.TYPE_CHECKING:
    from ._generator import Generator, default_rng
    from ._legacy import RandomState
    from ._shared import *

# fmt: off
__all__ = [
    "Generator", "RandomState", "beta", "binomial", "bytes", "chisquare", "choice", "default_rng",
    "dirichlet", "exponential", "f", "gamma", "geometric", "get_state", "gumbel", "hypergeometric",
    "laplace", "logistic", "lognormal", "logseries", "multinomial", "multivariate_normal",
    "negative_binomial", "noncentral_chisquare", "noncentral_f", "normal", "pareto", "permutation",
    "poisson", "power", "rand", "randint", "randn", "random", "random_integers", "random_sample",
    "ranf", "rayleigh", "sample", "seed", "set_state", "shuffle", "standard_cauchy",
    "standard_exponential", "standard_gamma", "standard_normal", "standard_t", "triangular",
    "uniform", "vonmises", "wald", "weibull", "zipf",
]
# fmt: on

_HOMES = {"Generator": "_generator", "default_rng": "_generator", "RandomState": "_legacy"}


def __dir__() -> list[str]:
    return sorted({*globals(), *__all__})


# Hidden from type checkers, which would take it to allow any name.
if not _typing.TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name not in __all__:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        home = _HOMES.get(name, "_shared")
        # An import would fail at exit, even of a module that is loaded.
        module = globals().get(home) or _importlib.import_module(f".{home}", __name__)
        return globals().setdefault(name, getattr(module, name))
