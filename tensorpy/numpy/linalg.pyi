# Written by tools/list_numpy_names.py.
import tensorpy as _tp
from tensorpy.numpy import _typing

cholesky = _typing.giving_array(_tp.linalg.cholesky)
cond = _typing.giving_array(_tp.linalg.cond)
cross = _typing.giving_array(_tp.linalg.cross)
det = _typing.giving_array(_tp.linalg.det)
diagonal = _typing.giving_array(_tp.linalg.diagonal)
eig = _tp.linalg.eig
eigh = _tp.linalg.eigh
eigvals = _typing.giving_array(_tp.linalg.eigvals)
eigvalsh = _typing.giving_array(_tp.linalg.eigvalsh)
inv = _typing.giving_array(_tp.linalg.inv)
LinAlgError = _tp.linalg.LinAlgError
lstsq = _typing.giving_any(_tp.linalg.lstsq)
matmul = _typing.giving_array(_tp.linalg.matmul)
matrix_norm = _typing.giving_array(_tp.linalg.matrix_norm)
matrix_power = _typing.giving_array(_tp.linalg.matrix_power)
matrix_rank = _typing.giving_array(_tp.linalg.matrix_rank)
matrix_transpose = _typing.giving_array(_tp.linalg.matrix_transpose)
multi_dot = _typing.giving_array(_tp.linalg.multi_dot)
norm = _typing.giving_array(_tp.linalg.norm)
outer = _typing.giving_array(_tp.linalg.outer)
pinv = _typing.giving_array(_tp.linalg.pinv)
qr: _typing.Overloaded
slogdet = _tp.linalg.slogdet
solve = _typing.giving_array(_tp.linalg.solve)
svd: _typing.Overloaded
svdvals = _typing.giving_array(_tp.linalg.svdvals)
tensordot = _typing.giving_array(_tp.linalg.tensordot)
tensorinv = _typing.giving_array(_tp.linalg.tensorinv)
tensorsolve = _typing.giving_array(_tp.linalg.tensorsolve)
trace = _typing.giving_array(_tp.linalg.trace)
vecdot = _typing.giving_array(_tp.linalg.vecdot)
vector_norm = _typing.giving_array(_tp.linalg.vector_norm)
