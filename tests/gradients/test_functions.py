"""Every public function's gradient against finite differences, or the reason why it has none.

A line of a table is `functions: arguments | other arguments`. Each float variable that they name
is differentiated. What a function writes to its first argument counts among its results.
"""

import operator
import re

import numpy as np
import pytest
from engine.test_host_work import cases, public_names
from support.differences import (
    check_gradient,
    check_second_gradient,
    floats_of,
    host,
    in_precision,
    random_like,
    scalar_of,
)

import tensorpy as tp
import tensorpy.numpy

DIFFERENTIABLE = """
cos sin tan cosh sinh tanh atan asinh exp exp2 expm1 negative positive square reciprocal: x | z
abs conj real sqrt log log2 log10 log1p: p | z
abs fabs cbrt erf erfc deg2rad rad2deg degrees sinc i0 nan_to_num real_if_close modf frexp: x
asin acos atanh arcsin arctanh: p / 2 | z
acosh arccosh: p + 1 | z
arctan arcsinh: x
sign imag angle sort_complex: z
add subtract multiply divide: x, y | x, row | column, row | s, x | z, x | z, w | x, 3 | i, x[0]
atan2 arctan2 hypot logaddexp logaddexp2 maximum minimum fmax fmin: x, y | column, row | x, 0.3
remainder mod fmod divmod copysign nextafter: x, y | column, row
pow float_power: p, y | x, 3 | x, 2 | p, 0.5 | 2.0, x | z, w | x, i
heaviside: i - 2.0, row
ldexp: x, i
clip: x, -0.4, 0.6 | x, y - 0.3, y + 0.8 | x, s, None
where: mask, x, y | mask, row, column | x > 0, tp.sqrt(x), 0 | mask, z, s
select: [mask, x > 0], [x, row], y
choose: i % 2, [x, y]
piecewise: x, [mask], [lambda a: a * a, tp.sin]
unwrap: x * 3
emath.sqrt emath.log emath.log2 emath.log10 emath.arccos emath.arcsin emath.arctanh: p / 2 | z
emath.logn emath.power: p + 1, y * y

sum prod mean var std nansum nanprod nanmean nanvar nanstd: x | cube, (0, 2) | z, 1
sum mean prod: x, 0, where=mask | x.T, 1, keepdims=True
sum prod max min: x, 1, initial=s
min max amin amax ptp minmax median nanmin nanmax nanmedian: x | cube, 1
nansum nanprod nanmean nanvar nanstd nanmin nanmax nanmedian: tp.where(mask, x, tp.nan), 1
nancumsum nancumprod: tp.where(mask, x, tp.nan), 1
cumsum cumprod cumulative_sum cumulative_prod: x, axis=0 | cube, axis=1 | z, axis=1 | long
quantile nanquantile: x, [0.3, 0.8] | x, 0.4, 1 | x, p[0] / 2 | long, 0.3
percentile nanpercentile: x, 35, 0
median sort: long
average: x | x, 1, row * row | x, weights=p
cov corrcoef: x | x, y | z
cov: x, aweights=p[0]
trapezoid: x | x, y | x, dx=s
gradient: x | x, s | x, p[0].cumsum(), axis=1 | x, edge_order=2
diff: x | x, 2 | x, prepend=column
ediff1d: x, row
bincount: i, row
histogram: tp.tensor([0.1, 0.2, 0.7, 0.9]), 2, weights=row
histogram: i, [0, 1, 4], weights=row, density=True
histogram2d: i, i, [[0, 1, 4], [0, 2, 4]], weights=row
histogramdd: [i, i], [[0, 1, 4], [0, 2, 4]], weights=row
interp: x, p[0].cumsum() - 2, row | x, [-1, 0, 1, 2], row, s, s

sort: x | x, 0 | x, None | x, descending=True | z
top_k: x, 2 | long, 3
partition: long, 5
unique unique_values unique_all unique_counts unique_inverse: x
union1d setdiff1d setxor1d: x, row
intersect1d: x, x[0]
trim_zeros: row

tensor array asarray asanyarray asarray_chkfinite ascontiguousarray asfortranarray copy: x | x.T
tensor array asarray: [s, 2.0, s * s] | [row, [1, s, 3, 4]] | [[s, 1j], [z[0, 0], 0]]
require ravel squeeze transpose permute_dims matrix_transpose flip fliplr flipud rot90: x
from_dlpack atleast_1d atleast_2d atleast_3d unstack diagonal diag diagflat tril triu trace: x
astype: x, z.dtype | x, x.dtype
full: (2, 4), row | 3, s
full_like: x, s
linspace: s, 2, 5 | row, column, 3, False
kaiser: 5, s
logspace: s, row, 3
geomspace: p[0], p[1], 4
meshgrid: row, x[0]
vander: row | row, 3, True
reshape: x, (2, 6) | x.T, -1 | x, (4, 3), order="F"
resize: x, (5, 5)
broadcast_to: row, (2, 3, 4) | column, (3, 4)
broadcast_arrays: row, column
expand_dims: x, 1
moveaxis swapaxes: cube, 0, 2
rollaxis: cube, 2
roll: x, 1 | x, (1, -2), (0, 1) | x, 0, 0
tile repeat: x, 2
repeat: x, i, 1
concat stack hstack vstack dstack column_stack row_stack: [x, y] | [x, x, z]
concat: [x, column, x[:, :0]], 1 | [x, row], None
block: [[x, column], [y, column]]
append: x, row | x, y, 0
insert: x, 1, row, 0 | row, i, s
delete: x, 1, 1 | row, [0, 2]
split array_split hsplit vsplit dsplit: cube[:, :2], 2
pad: x, 2 | x, (1, 2), constant_values=s | x, 1, "linear_ramp", end_values=s
pad: x, 2, "edge" | x, 5, "reflect" | x, 2, "symmetric" | x, 4, "wrap" | x, 1, "mean"
pad: x, 1, "maximum" | x, 1, "median" | x, 2, "reflect", reflect_type="odd"
take: x, i | x, i, 1 | z, i + 11, mode="wrap"
take_along_axis: x, i[None], 1
compress: mask[0], x, 1
extract: mask, x
put: x, i, row
put_along_axis: x, i[None], y, 1
place putmask: x, mask, row
copyto: x, row | x, y, where=mask
fill_diagonal: x, s | x, column
apply_along_axis: tp.cumsum, 1, x
apply_over_axes: tp.sum, cube, (0, 2)
lib.stride_tricks.sliding_window_view: x, 2, 1 | x, (2, 2)
lib.stride_tricks.as_strided: x.copy(), (3, 3), (x.itemsize, 2 * x.itemsize)

matmul dot: x, y.T | x, row | row, y.T | row, row | cube, y.T | z, w.T | z, x.T | x.T, y
matmul: x, cube.mT | cube, cube.mT | row, cube.mT | cube, row | cube[:, None], cube.mT | i, x.T
inner vdot vecdot kron outer tensordot linalg.tensordot linalg.vecdot: x, y | z, w
matvec: x, row
vecmat: row, z.T
linalg.matmul: x, y.T
linalg.outer: row, x[0]
cross linalg.cross: x[:, :3], row[:3]
einsum: "ij,kj->ik", x, y | "ii", a | "bij,j,ik->bk", cube, row, y | "ij->j", x
convolve correlate: row, x.ravel() | z[0], w[0], "same" | long, row, "valid"
polyval: row, x
polyadd polysub polymul polydiv: x.ravel()[:6], p[0]
polyder poly: row
polyint: row, 1, s
polyfit: x.ravel(), y.ravel(), 2 | x.ravel(), y.ravel(), 1, w=p.ravel()

linalg.trace linalg.diagonal: cube
linalg.multi_dot: [x, y.T, x]
linalg.norm: x | row, 3 | x, 2 | x, "nuc" | z, 1, 1 | x, tp.inf
linalg.vector_norm: x | z, ord=1
linalg.matrix_norm: cube | x, ord=-2
linalg.cond: a | a, 1
linalg.matrix_power: a, 3 | a, -2
linalg.inv linalg.det linalg.slogdet: a | c | stack | large | a[:1, :1]
linalg.det: large + 0.5j
linalg.solve: a, x | a, x[:, 0] | stack, x | stack, x[:, 0] | a, cube | c, z | c, x
linalg.tensorinv: large.reshape(6, 2, 3), 1
linalg.tensorsolve: large.reshape(2, 3, 6), x[:2, :3]
linalg.cholesky: a | stack | c | a, upper=True | c, upper=True
linalg.qr: a | x | x.T | cube | z | z.T | x.T, "r" | x.T, "complete"
linalg.eigh linalg.eigvalsh: a | stack | c | a, "U" | c, "U"
linalg.svd: a | x, False | x.T, False | x | x.T | z, False | z.T, False | cube, False
linalg.svd: x, compute_uv=False | a, hermitian=True
linalg.svdvals: x | z | stack
linalg.pinv: x | x.T | z | z.T | a, hermitian=True | tp.outer(row, x[:, 0]), 1e-4
linalg.lstsq: x.T, row | x.T, y.T | x, y | z.T, w.T | a, column

fft.fft fft.ifft fft.hfft fft.irfft: z | z, 3 | z, 7, 0 | x, norm="ortho" | z, 8
fft.rfft fft.ihfft: x | x, 3 | x, 7, 0
fft.fft2 fft.ifft2 fft.fftn fft.ifftn fft.irfft2 fft.irfftn: z | cube | z, (4, 3), (0, 1)
fft.rfft2 fft.rfftn: cube | x, (2, 5), (1, 0)
fft.fftshift fft.ifftshift: x

nn.relu nn.relu6 nn.selu nn.sigmoid nn.silu nn.softplus nn.mish nn.gelu: x * 4
nn.hard_sigmoid nn.hard_swish nn.elu nn.leaky_relu: x * 4
nn.gelu: x, approximate="tanh"
nn.prelu nn.elu nn.leaky_relu: x, row
nn.cross_entropy: x, i[:3] | x * 100, i[1:] | row, 2
nn.one_hot: i, 4, s, s * s
nn.softmax nn.log_softmax: x | x, 0 | cube, (0, 2) | x * 100
nn.layer_norm: x | x, row, y[0] | x, y | cube, row, row, axis=(0, 1) | x, None, column, axis=0
nn.batch_norm: x, row, p[0], scale=y[0], bias=y[1]
nn.conv2d: images, filters | images[0], filters, bias=row, padding="same"
nn.conv2d: images, filters, stride=2, padding=1 | images, filters, stride=(3, 1), dilation=(1, 2)
nn.conv2d: images, filters, dilation=2, padding=((4, 0), (3, 1)) | images, filters, padding=3
nn.conv2d: images, filters[:, :, :2], groups=2, stride=2 | images, filters[:1, :1], stride=2
nn.conv2d: images * 1j, filters, padding="same" | images, filters, stride=7, padding=((4, 2), 0)
nn.depthwise_conv2d: images, filters[..., :2], padding="same" | images, filters[..., :1], stride=2
nn.conv2d_transpose: images, filters, (2, 10, 12, 4), stride=2, padding="same"
nn.conv nn.conv_transpose: images[0], filters[0], bias=row, stride=2, padding=1
nn.conv nn.conv_transpose: images[None], filters[None], stride=2, dilation=(1, 1, 2)
nn.rnn: cube, x.T, a / 9, bias=column[:, 0], state=y[:, :3], lengths=i[:3]
nn.gru: cube, x.T, a[:1] / 9, state_bias=y[:, 0] | cube, x.T, a[:1] / 9, reset_after=False
nn.lstm: cube[..., :3], x, y[:1], bias=row, state=(column, s), peepholes=column, reverse=True
nn.stft: x, column[:, 0], 1
image.grid_sample: images, cube[..., :2] | images, cube[..., :2], method="cubic", border="symmetric"
image.roi_align: images, p + [0, 0, 2, 3], i[:3] % 2, 2, samples=2
nn.max_pool nn.avg_pool: images, 2 | images[0], 3, stride=2, padding=1 | images, (5, 6)
nn.max_pool nn.avg_pool: images, 4, stride=1, padding="same" | images, 2, stride=3, dilation=2
nn.max_pool nn.avg_pool: images, (4, 3), stride=(2, 1), dilation=(1, 2), padding=((2, 3), (1, 0))
nn.max_pool nn.avg_pool: images, 1 | images, (2, 3), stride=9 | images, (1, 6), stride=(2, 1)
nn.attention: x, y, y | cube, x, y, causal=True | x, cube, y, mask=mask[:, :3] | x, y, p, scale=s
nn.attention: x, y, cube, mask=a | x, y, y, mask=a[0] | x[:2], y, p, causal=True, query_offset=1

image.resize: images, (7, 4) | images, (3, 9), method="bicubic" | images, 3, method="nearest"
image.resize: images, (2, 3), antialias=True | images, (2, 3), method="area"
image.gaussian_blur: images, 1 | images, 0.7, border="constant", fill=row
image.remap: images, x + 2, y + 2 | images, x, y, fill=row
image.warp: images, a / 30 + tp.eye(3) | images, a[:2] / 30 + tp.eye(2, 3), inverse=True
image.convert: colours, "rgb", "gray" | colours, "rgb", "hsv" | colours, "hsv", "rgb"
image.convert: colours, "rgb", "linear" | colours, "rgb", "bgr"
image.match_template: images[0], filters[:, :, 0]

ndimage.convolve ndimage.correlate: x, a | x, a, mode="constant" | z, a[:2]
ndimage.correlate: x, [[1, 2, 0], [4, -3, 5]], mode="mirror" | z, [[1j, 2]], mode="constant", cval=2
ndimage.correlate1d: x, [1, 2, 4], mode="wrap", origin=1 | x, np.arange(15), mode="nearest"
ndimage.convolve1d ndimage.correlate1d: x, row | x, row, 0, mode="wrap"
ndimage.gaussian_filter ndimage.gaussian_filter1d ndimage.gaussian_laplace: x, 0.8
ndimage.gaussian_gradient_magnitude: x, 0.8
ndimage.uniform_filter ndimage.uniform_filter1d: x, 3
ndimage.laplace ndimage.sobel ndimage.prewitt ndimage.spline_filter ndimage.spline_filter1d: x
ndimage.generic_laplace ndimage.generic_gradient_magnitude: x, tp.ndimage.sobel
ndimage.fourier_gaussian ndimage.fourier_uniform ndimage.fourier_ellipsoid: z, 1.5
ndimage.fourier_shift: z, 1.5
ndimage.map_coordinates: x, [p, p + y / 4] | x, [p, y], order=1, mode="nearest"
ndimage.map_coordinates: x, [p, y], order=2, mode="grid-wrap" | x, [p, y], order=5, mode="mirror"
ndimage.affine_transform: x, a[:2, :2] / 9, p[0, :2], mode="nearest"
ndimage.affine_transform: x, p[0, :2] / 2, 0.1, order=1
ndimage.shift: x, 0.3 | x, p[0, :2], order=1, mode="reflect"
ndimage.rotate: x, 20
ndimage.zoom: x, 1.5
ndimage.minimum_filter ndimage.maximum_filter ndimage.median_filter: x, 3
ndimage.minimum_filter1d ndimage.maximum_filter1d: x, 3
ndimage.grey_erosion ndimage.grey_dilation ndimage.grey_opening ndimage.grey_closing: x, 2
ndimage.white_tophat ndimage.black_tophat: x, 2
ndimage.morphological_gradient ndimage.morphological_laplace: x, 2
ndimage.rank_filter: x, 1, 2
ndimage.percentile_filter: x, 30, 3
ndimage.sum ndimage.sum_labels ndimage.mean ndimage.variance: x | x, mask + 1, [1, 2]
ndimage.extrema: x
ndimage.standard_deviation ndimage.minimum ndimage.maximum ndimage.median: x | x, mask + 1, [1, 2]

add.at subtract.at multiply.at maximum.at minimum.at divide.at: x, i % 3, row | row, i, s
add.at: z, (i % 3, i), w[0] | tp.zeros(4), i, row | x, i % 3, 1
sin.at: row, i
add.reduce multiply.reduce hypot.reduce subtract.reduce logaddexp.reduce: x, 1
add.accumulate maximum.accumulate minimum.accumulate logaddexp.accumulate divide.accumulate: x, 1
add.reduceat maximum.reduceat: x, [0, 2, 1], 1
multiply.outer: row, column

Tensor.T Tensor.mT Tensor.real Tensor.imag Tensor.conj Tensor.conjugate Tensor.copy: z
Tensor.flatten Tensor.ravel Tensor.squeeze Tensor.transpose Tensor.diagonal Tensor.trace: x
Tensor.sum Tensor.prod Tensor.mean Tensor.var Tensor.std Tensor.min Tensor.max Tensor.sort: x, 0
Tensor.cumsum Tensor.cumprod Tensor.repeat Tensor.take: x, 1
Tensor.astype: x, z.dtype
Tensor.reshape: x, 2, 6
Tensor.swapaxes Tensor.clip: x, 0, 1
Tensor.dot Tensor.__matmul__ Tensor.__rmatmul__: x, y.T
Tensor.__imatmul__: a, stack[0]
Tensor.fill: x, s
Tensor.to_device: x, x.device
Tensor.__neg__ Tensor.__pos__ Tensor.__abs__ Tensor.__copy__: x
Tensor.__deepcopy__: x, {}
Tensor.__add__ Tensor.__sub__ Tensor.__mul__ Tensor.__truediv__ Tensor.__mod__: x, row
Tensor.__radd__ Tensor.__rsub__ Tensor.__rmul__ Tensor.__rtruediv__ Tensor.__rmod__: x, row
Tensor.__iadd__ Tensor.__isub__ Tensor.__imul__ Tensor.__itruediv__ Tensor.__imod__: x, row
Tensor.__divmod__ Tensor.__rdivmod__: x, row
Tensor.__pow__ Tensor.__rpow__ Tensor.__ipow__: p, p[0]
Tensor.__iter__: x
Tensor.__getitem__: x, 1 | x, (1, 2) | x, np.s_[::-1, 1::2] | x, mask | x, np.s_[:, i]
Tensor.__getitem__: z, (i % 3, i)
Tensor.__setitem__: x, 1, row | x, np.s_[::-1, 1::2], column | x, (1, 2), s | x, ..., row
Tensor.__setitem__: x, mask, s | x, mask, y[mask] | x, np.s_[:, i], y | z, 0, row | x, 0, 1
Tensor.__setitem__: x, np.s_[1:], x[:-1] | x, ..., x[::-1] | a, ..., a.T | sparse, i * 700, row
Tensor.__array_ufunc__: x, np.add, "__call__", x, y, out=(y,), where=mask
Tensor.__array_function__: x, np.sum, [tp.Tensor], (x,), {"where": mask}

random.Generator.normal random.Generator.laplace random.Generator.logistic: rng, x, p
random.Generator.gumbel random.Generator.lognormal: rng, x, p
random.Generator.uniform: rng, x, x + p
random.Generator.exponential random.Generator.rayleigh: rng, p
random.Generator.chisquare random.Generator.pareto random.Generator.power: rng, p
random.Generator.standard_gamma random.Generator.standard_t random.Generator.weibull: rng, p
random.Generator.dirichlet: rng, p[0]
random.Generator.beta random.Generator.f random.Generator.gamma random.Generator.wald: rng, p, p[0]
random.Generator.vonmises random.Generator.noncentral_chisquare: rng, p, p[0]
random.Generator.noncentral_f: rng, p, p[0], p[1]
random.Generator.triangular: rng, x, x + p, x + 2
random.Generator.multivariate_normal: rng, column[:, 0], a @ a.T
random.Generator.shuffle: rng, x
random.Generator.permutation random.Generator.permuted: rng, x
random.Generator.choice: rng, row, 6
"""
# NumPy does the forward pass of these on any device.
ON_THE_HOST = """
linalg.eig linalg.eigvals: a | c
"""

# These give floats that are constant between their jumps.
CONSTANT = """
floor ceil trunc rint round around fix sign spacing: x
Tensor.round zeros_like ones_like: x
Tensor.__round__: x, 1
floor_divide Tensor.__floordiv__ Tensor.__rfloordiv__ Tensor.__ifloordiv__: x, y
stop_gradient: x
"""

# These would take a differentiated value to the host, or treat it as a setting.
REFUSING = """
Tensor.dataSync Tensor.data Tensor.numpy Tensor.tolist Tensor.tobytes Tensor.__array__: x
Tensor.__dlpack__ Tensor.__dask_tokenize__: x
Tensor.__reduce_ex__: x, 5
fromiter: row, "float32" | iter(row), "float32"
roots: row
arange: s, 5
nn.layer_norm: x, epsilon=p[0, 0]
linalg.qr: a, "raw"
linalg.norm: row, p[0, 0]
image.gaussian_blur: images, p[0, 0]
ndimage.gaussian_filter ndimage.rotate: x, p[0, 0]
ndimage.center_of_mass: p
histogram histogram_bin_edges: x
"""

# No float goes in, or none comes out.
WITHOUT_GRADIENT = """
random.default_rng
all any allclose array_equal array_equiv isclose iscomplex iscomplexobj isfinite isfortran isin
isinf isnan isneginf isposinf isreal isrealobj signbit equal not_equal less less_equal greater
greater_equal logical_and logical_not logical_or logical_xor bitwise_and bitwise_count
bitwise_invert bitwise_or bitwise_left_shift bitwise_right_shift bitwise_xor gcd lcm packbits
unpackbits argmax argmin argsort argpartition argwhere nanargmax nanargmin count_nonzero digitize
flatnonzero nonzero searchsorted lexsort diag_indices diag_indices_from indices ix_ mask_indices
ravel_multi_index unravel_index tril_indices tril_indices_from triu_indices triu_indices_from
linalg.matrix_rank image.colormap bartlett blackman hamming hanning empty empty_like eye identity
ones zeros tri fft.fftfreq fft.rfftfreq frombuffer fromfile fromfunction frompyfunc fromstring
genfromtxt load loadtxt save savetxt savez savez_compressed image.read image.write show to_cuda
array2string array_repr array_str broadcast_shapes can_cast common_type einsum_path finfo iinfo
isdtype may_share_memory shares_memory min_scalar_type ndim result_type shape size default_device
devices empty_cache flags memory profile set_default_device set_flags synchronize elementwise jit
checkpoint grad value_and_grad vjp ndimage.binary_closing ndimage.binary_dilation
ndimage.binary_erosion ndimage.binary_fill_holes ndimage.binary_hit_or_miss ndimage.binary_opening
ndimage.binary_propagation ndimage.find_objects ndimage.distance_transform_bf
ndimage.distance_transform_cdt ndimage.distance_transform_edt ndimage.generate_binary_structure
ndimage.iterate_structure ndimage.label ndimage.histogram ndimage.maximum_position
ndimage.minimum_position ndimage.value_indices image.non_max_suppression
"""
METHODS_WITHOUT_GRADIENT = """
all any argmax argmin argsort nonzero searchsorted dataToGPU device dispose disposed dtype item
itemsize nbytes ndim shape size __lt__ __le__ __eq__ __ne__ __gt__ __ge__ __bool__ __int__ __float__
__complex__ __index__ __invert__ __lshift__ __rlshift__ __ilshift__ __rshift__ __rrshift__
__irshift__ __and__ __rand__ __iand__ __or__ __ror__ __ior__ __xor__ __rxor__ __ixor__ __delitem__
__len__ __repr__ __str__ __format__ __array_namespace__ __contains__ __dlpack_device__ __sizeof__
"""
DRAWS_WITHOUT_GRADIENT = """
binomial bit_generator bytes geometric hypergeometric integers logseries multinomial poisson random
multivariate_hypergeometric negative_binomial spawn standard_cauchy standard_exponential
standard_normal zipf
"""

SHAPES = {
    **dict.fromkeys(["x", "y", "p", "z", "w"], (3, 4)),
    **dict.fromkeys(["a", "c"], (3, 3)),
    **{
        "s": (),
        "row": (4,),
        "column": (3, 1),
        "cube": (2, 3, 4),
        "long": (301,),
        "sparse": (2200,),
    },
    **{"stack": (2, 3, 3), "large": (6, 6), "colours": (2, 2, 3)},
    **{"images": (2, 5, 6, 4), "filters": (3, 2, 4, 4)},
}


def variable(name):
    """`p` and `colours` are positive, and the square ones positive definite."""
    rng, shape = np.random.default_rng(list(name.encode())), SHAPES[name]
    if name in ("p", "colours"):
        return rng.uniform(0.2, 1.5 if name == "p" else 0.9, shape)
    x = random_like(rng, np.empty(shape, complex if name in "zwc" else float))
    if name in ("a", "c", "stack", "large"):
        x = x / 2 + np.diag(np.arange(shape[-1]) + 2)
    return x


def without_signs(name, results):
    """The signs, or phases, of eigenvectors and singular vectors are arbitrary."""
    if name in ("linalg.eigh", "linalg.eig"):
        return results[0], results[1] * tp.conj(results[1][..., :1, :])
    if name == "linalg.svd" and isinstance(results, tuple):
        u, s, vh = results
        products = u[..., :1, : s.shape[-1]].mT * vh[..., : s.shape[-1], :]
        return u * tp.conj(u[..., :1, :]), s, vh * tp.conj(vh[..., :1]), products
    return results


def function_of(name, arguments, namespace=tp):
    """The call as a function of its variables, and the values of those."""
    names = sorted(set(re.findall(r"(?<![\w\".])\w+(?![=\w\"])", arguments)) & set(SHAPES))
    member = operator.attrgetter(name)(namespace)
    function = member if callable(member) else member.__get__
    code = compile(f"(lambda *args, **kwargs: (args, kwargs))({arguments})", "case", "eval")

    def call(*tensors):
        scope = {"tp": tp, "np": np, "rng": tp.random.default_rng(0)}
        scope |= {"i": tp.tensor([2, 0, 2, 3]), "mask": tp.arange(12).reshape(3, 4) % 3 != 1}
        args, kwargs = eval(code, scope | dict(zip(names, tensors, strict=True)))
        results = function(*args, **kwargs)
        if name == "Tensor.__iter__":
            return list(results)
        if results is None and name.startswith("random"):
            return args[1]
        return args[0] if results is None else without_signs(name, results)

    return call, [variable(name) for name in names]


def loss_of(name, arguments, namespace=tp):
    call, arrays = function_of(name, arguments, namespace)
    return lambda *tensors: scalar_of(call(*tensors)), arrays


ALL = cases(DIFFERENTIABLE, ON_THE_HOST)
# One for each rule, or each branch of one, that a GPU takes through other code than the host does.
ON_EVERY_DEVICE = """
where: x > 0, tp.sqrt(x), 0
multiply: z, w
max: cube, 1
cumprod: x, axis=0
sort: x
median: long
take: x, i, 1
matmul: cube, y.T
fft.irfft: z
linalg.solve: stack, x
linalg.eigh: a
linalg.cond: a, 1
nn.log_softmax: x
nn.cross_entropy: x, i[:3]
nn.layer_norm: x, row, y[0]
nn.conv2d: images, filters, stride=2, padding=1
nn.max_pool: images[0], 3, stride=2, padding=1
nn.attention: cube, x, y, causal=True
ndimage.gaussian_filter: x, 0.8
add.at maximum.at: x, i % 3, row
Tensor.__setitem__: x, np.s_[::-1, 1::2], column | x, np.s_[:, i], y | sparse, i * 700, row
"""


def test_every_public_function_is_in_a_table():
    public = public_names() | {f"ndimage.{n}": getattr(tp.ndimage, n) for n in tp.ndimage.__all__}
    names = {case.values[0] for case in [*ALL, *cases(CONSTANT, REFUSING)]}
    names |= {*WITHOUT_GRADIENT.split(), *(f"Tensor.{n}" for n in METHODS_WITHOUT_GRADIENT.split())}
    listed = {public.get(name) for name in names}
    listed |= {public.get(f"random.Generator.{name}") for name in DRAWS_WITHOUT_GRADIENT.split()}
    # RandomState's distributions are Generator's.
    unlisted = [name for name, member in public.items() if member not in listed]
    assert [name for name in unlisted if "RandomState" not in name] == []


@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), ALL)
def test_in_float64(name, arguments, rng):
    loss, arrays = loss_of(name, arguments)

    def of_views(*bases):
        return loss(*(x[..., 1].T[(slice(None, None, -1),) * (x.ndim - 1) + (...,)] for x in bases))

    with host():
        gradients = check_gradient(loss, arrays, rng)
        assert any(gradient.any() for gradient in gradients)
        check_gradient(of_views, [np.stack([x.T, np.flip(x).T], -1) for x in arrays], rng)
        check_gradient(tp.checkpoint(loss), arrays, rng)
        check_second_gradient(loss, arrays, rng)


def is_numpys(case):
    name = case.values[0]
    return name.partition(".")[0] in dir(np) and not re.match(
        "random|lib|row_stack|top_k|minmax", name
    )


@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), [case for case in ALL if is_numpys(case)])
def test_in_tensorpy_numpy(name, arguments, rng):
    loss, arrays = loss_of(name, arguments, tensorpy.numpy)
    with host():
        check_gradient(lambda *xs: loss(*map(tensorpy.numpy.asarray, xs)), arrays, rng)


@pytest.mark.gpu
@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), cases(ON_EVERY_DEVICE))
def test_each_kind_of_rule_on_the_device(name, arguments, rng, device):
    # At this level LAPACK does the factorisations.
    with tp.flags(
        host_fallback="allow" if device.level == "es30" and "linalg" in name else "raise"
    ):
        check_gradient(*loss_of(name, arguments), rng, "float32")


@pytest.mark.gpu
@pytest.mark.stress
@pytest.mark.thorough
@pytest.mark.parametrize(("name", "arguments"), cases(DIFFERENTIABLE))
def test_on_the_device(name, arguments, rng, doubles):
    # Each precision draws other random numbers.
    check_gradient(*loss_of(name, arguments), rng, "float64" if "random" in name else "float32")


# These take short cuts at zeros or whole numbers, where optimisations tend to start.
AT_ROUND_NUMBERS = """
prod cumprod: x, axis=1
fmod: x, 1.5
interp: x, [-4, -1, 0, 1, 4], [0, 1, 3, 2, 7]
gradient: tp.arange(4.0) ** 2, tp.arange(4) + tp.sin(row * tp.pi) * [1, 3, 0, 2]
add.at: x, i % 3, row
linalg.det: tp.sin(a * tp.pi) * 1e-3 + [[1, 2, 3], [2, 4, 6], [1, 0, 1]]
ndimage.convolve: tp.sin(tp.arange(20.0).reshape(4, 5)), x
image.remap: tp.sin(tp.arange(49.0).reshape(7, 7)), x + 3, y + 3
nn.softmax: x * 100
"""


@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), cases(AT_ROUND_NUMBERS))
def test_the_slope_at_zeros_and_whole_numbers_is_that_just_above(name, arguments):
    loss, arrays = loss_of(name, arguments)
    gradient = tp.grad(loss, range(len(arrays)))
    with host(), tp.flags(default_float="float64"):
        at, above = (gradient(*(tp.tensor(x.round() + step) for x in arrays)) for step in (0, 1e-9))
    for ours, expected in zip(at, above, strict=True):
        np.testing.assert_allclose(ours, expected, rtol=1e-5, atol=1e-5)


@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), cases(CONSTANT))
def test_steps_have_no_slope(name, arguments):
    loss, arrays = loss_of(name, arguments)
    with host():
        tensors = [in_precision(x, "float64") for x in arrays]
        assert not any(g.any() for g in tp.grad(loss, range(len(arrays)))(*tensors))


@pytest.mark.broad
@pytest.mark.parametrize(("name", "arguments"), cases(REFUSING))
def test_what_would_lose_a_gradient_raises(name, arguments):
    call, arrays = function_of(name, arguments)
    with host(), pytest.raises((TypeError, NotImplementedError), match="stop_gradient"):
        tensors = [in_precision(x, "float64") for x in arrays]
        tp.grad(lambda xs: scalar_of(floats_of(call(*xs))))(tensors)
