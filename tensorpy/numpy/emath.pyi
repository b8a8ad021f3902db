# Written by tools/list_numpy_names.py.
import tensorpy as _tp
from tensorpy.numpy import _typing

arccos = _typing.giving_array(_tp.emath.arccos)
arcsin = _typing.giving_array(_tp.emath.arcsin)
arctanh = _typing.giving_array(_tp.emath.arctanh)
log = _typing.giving_array(_tp.emath.log)
log10 = _typing.giving_array(_tp.emath.log10)
log2 = _typing.giving_array(_tp.emath.log2)
logn = _typing.giving_array(_tp.emath.logn)
power = _typing.giving_array(_tp.emath.power)
sqrt = _typing.giving_array(_tp.emath.sqrt)
