"""No public function downloads its arguments, or computes on the host, without showing it.

A line of a table is `functions: arguments | other arguments`, and each function is called with each
list of arguments. A method's first argument is its object.
"""

import inspect
import io
import operator
import pickle
from contextlib import contextmanager

import numpy as np
import pytest
from clients import test_numpy_functions as numpy_cases

import tensorpy as tp
import tensorpy.numpy

pytestmark = pytest.mark.gpu

# These download nothing.
QUEUED = """
abs acos acosh asin asinh atan atanh cbrt ceil conj cos cosh deg2rad erf erfc exp exp2: x, out=y
expm1 floor imag log log10 log1p log2 negative positive rad2deg real reciprocal rint: x, out=y
sign sin sinh sqrt square tan tanh trunc round: x, out=y
isfinite isinf isnan signbit logical_not: x, out=mask
bitwise_invert: i, out=i
add atan2 copysign divide floor_divide hypot logaddexp maximum minimum multiply: x, y, out=y
nextafter pow remainder subtract: x, y, out=y
equal greater greater_equal less less_equal not_equal: x, y, out=mask
logical_and logical_or logical_xor: mask, mask, out=mask
bitwise_and bitwise_or bitwise_xor bitwise_left_shift bitwise_right_shift: i, i, out=i
round: x, 2, y
fabs spacing: x, out=y
frexp modf: x, out=(y, None)
bitwise_count: i, out=i
float_power fmax fmin fmod heaviside logaddexp2: x, y, out=y
divmod: x, y, out=(y, None)
gcd lcm: i, i, out=i
ldexp: x, i, out=y
matmul: x, y, out=y
matvec vecmat: x, y, out=y
vecdot: x, y, out=v
clip: x, y, y, y | x, a_min=y, a_max=y
isclose: x, y, y, y
nan_to_num: x, True, y, y, y
where: mask, x, y
elementwise('a*b','a,b'): x, y, out=y
minmax: x, 0, (v, v), initial=one, where=mask
all any argmax argmin count_nonzero max mean median min prod ptp sum std var angle: x
nanmax nanmean nanmin nanstd nansum nanvar sort argsort cumprod cumsum: x
Tensor.all Tensor.any Tensor.argmax Tensor.argmin Tensor.max Tensor.mean Tensor.min: x
Tensor.prod Tensor.std Tensor.var Tensor.cumprod Tensor.cumsum Tensor.trace Tensor.sort: x
Tensor.sum: x, 0, out=v, where=mask, initial=one
sum prod min max Tensor.prod Tensor.min Tensor.max: x, 0, out=v, where=mask, initial=one
any all Tensor.any Tensor.all: x, 0, out=v, where=mask
argmin argmax Tensor.argmin Tensor.argmax: x, 0, i
cumsum cumprod cumulative_sum cumulative_prod Tensor.cumsum Tensor.cumprod: x, axis=0, out=y
clip: x, min=y, max=y, out=y, where=mask
Tensor.clip: x, y, y, y
Tensor.round: x, out=y
cumulative_prod cumulative_sum diag: v
average: x, weights=y
cov append: x, y
diff: x, prepend=y, append=y
top_k: x, 2
searchsorted: v, x, sorter=i | [one, one], x
isin: x, v
mean nanmean Tensor.mean: x, 0, out=v, where=mask
var std nanvar nanstd Tensor.var Tensor.std: x, 0, out=v, where=mask, mean=y[:1]
nansum nanprod nanmin nanmax: x, 0, out=v, where=mask, initial=one
ptp median nanmedian: x, 0, v
nancumsum nancumprod: x, 0, out=y
corrcoef ediff1d: x, y
ediff1d: x, to_begin=y
lexsort sort_complex: x
lexsort: [v, i]
Tensor.searchsorted: v, x, sorter=i
array asarray ascontiguousarray copy tensor from_dlpack: x
empty_like ones_like zeros_like ndim shape size finfo result_type synchronize: x
iinfo: i
can_cast: x, 'float32'
astype Tensor.astype: x, 'int32'
full: (32, 32), x
full_like: x, y
linspace: v, v
atleast_1d atleast_2d broadcast_arrays: x, v
meshgrid: v, v
diagonal expand_dims flip fliplr flipud matrix_transpose ravel rot90 squeeze trace: x
transpose tril triu unstack: x
column_stack concat dstack hstack stack vstack: [x, y] | x
broadcast_to reshape Tensor.reshape: x, (1, 32, 32)
permute_dims: x, (1, 0)
moveaxis swapaxes: x, 0, 1
roll tile split array_split lib.stride_tricks.sliding_window_view: v, 2
pad: x, 1, constant_values=pairs
take: x, i | x, i, mode='wrap' | x, [i, i]
take_along_axis: v, i
Tensor.ravel Tensor.squeeze Tensor.diagonal Tensor.conjugate Tensor.argsort: x
Tensor.swapaxes: x, 0, 1
Tensor.take: v, i, out=v
take: v, i, out=v
concat: [x[:16], y[:16]], out=y
stack: [v] * 32, out=y
asarray asanyarray array ascontiguousarray asfortranarray require: x, like=y
zeros ones empty eye identity arange tri: 32, like=x
full: 32, 1, like=x
fromfunction: tp.add, (32, 32), like=x
logspace: v, v, base=v
atleast_3d block isfortran diag_indices_from tril_indices_from triu_indices_from: x
diagflat vander ix_: v
row_stack: [x, y]
hsplit vsplit dsplit rollaxis resize: images, 2
lib.stride_tricks.as_strided: x, (4, 4)
shares_memory may_share_memory: x, y
packbits: mask
unpackbits: i.astype('uint8')
apply_along_axis: tp.add, 0, x[:, :2], v
apply_over_axes: tp.sum, x, 0
select: [mask], [x], y
choose: i, x, v, 'wrap' | i, [v, v], mode='clip'
ravel_multi_index: (i, i), (32, 32), 'clip'
put: x, i, v, 'wrap'
place putmask: x, mask, v
copyto: x, y, where=mask
fill_diagonal: x, v
insert: x, 1, v, 0
delete: x, [1, 5]
pad: x, 1, 'linear_ramp', end_values=pairs | x, 1, 'mean' | x, 1, 'reflect', reflect_type='odd'
dot inner kron matmul outer tensordot vdot vecdot: x, y
linalg.matmul linalg.tensordot linalg.vecdot: x, y
linalg.outer: v, v
cross linalg.cross: x[:, :3], y[:, :3]
einsum: 'ij,jk', x, y
linalg.diagonal linalg.matrix_norm linalg.matrix_transpose linalg.norm linalg.trace: x
linalg.vector_norm: x
linalg.det linalg.slogdet linalg.qr: unit
linalg.matrix_power: x, 2
dot outer Tensor.dot: x[:, :1], y[:1], x
trace Tensor.trace: x, out=one
einsum: 'ij,jk', x, y, out=x
einsum_path: 'ij,jk', x, y
linalg.multi_dot: [x, y, x], out=y
fft.fft fft.ifft fft.fft2 fft.ifft2 fft.fftn fft.ifftn: x, out=x * 1j
fft.rfft fft.ihfft fft.rfft2 fft.rfftn: x, out=x[:, :17] * 1j
fft.irfft fft.hfft fft.irfft2 fft.irfftn: x[:, :17], out=y
interp: x, v, v, one, one
convolve correlate polyadd polysub polyval: v, v
gradient: x, v, one
trapezoid: x, y | x, dx=one
unwrap: x, one, period=one
sinc i0 iscomplex isreal iscomplexobj isrealobj common_type min_scalar_type: x
fix: x, y
isposinf isneginf: x, mask
kaiser: 32, one
polyder poly: v
polyint: v, 1, one
fft.fft fft.hfft fft.ifft fft.ihfft fft.irfft fft.rfft fft.fftshift fft.ifftshift: x
fft.fft2 fft.fftn fft.ifft2 fft.ifftn fft.irfft2 fft.irfftn fft.rfft2 fft.rfftn: x
nn.gelu nn.hard_sigmoid nn.hard_swish nn.mish nn.relu nn.relu6 nn.selu nn.sigmoid nn.silu: x
nn.softplus nn.softmax nn.log_softmax: x
nn.elu nn.leaky_relu nn.prelu: x, v | x, [v]
nn.cross_entropy: x, i
nn.one_hot: i, 32, one, one
nn.conv2d: images, filters, bias=v
nn.depthwise_conv2d: images, filters[..., :1], bias=v
nn.conv2d_transpose: images, filters, images.shape
nn.conv nn.conv_transpose: images, filters, bias=v
nn.rnn: x[None], x, y, bias=v, state=v, lengths=i
nn.gru: x[None], x[:, :6], y[:2, :6], bias=one, state_bias=one, state=one, lengths=i
nn.lstm: x[None], x, y[:8], bias=v, state=(one, one), lengths=i, peepholes=x[:3, :8]
nn.stft: x, v[:8], 4
image.grid_sample: images, images[..., :2]
image.roi_align: images, x[:, :4], i % 4, 2, samples=2
nn.avg_pool nn.max_pool: images, 2
nn.batch_norm: x, v, v, scale=v, bias=v
nn.layer_norm: x, v, v
nn.attention: x, y, y, mask=mask, scale=one, causal=True, query_offset=count
image.resize: images, 4
image.convert: x, 'rggb', 'hsv'
image.match_template: x, pairs
image.colormap: x, tp.zeros((9, 3), 'uint8'), vmin=one, vmax=one
image.gaussian_blur: images, 1, border='constant', fill=v
image.remap: images, x, y, fill=v | images, [v, v], [v, v], fill=[one] * 32
random.Generator.random random.Generator.standard_normal: rng, out=x
random.Generator.permutation random.Generator.shuffle: rng, x
random.Generator.standard_exponential: rng, out=x
random.Generator.permuted: rng, x, out=y
random.RandomState.permutation random.RandomState.shuffle: state, x
Tensor.conj Tensor.copy Tensor.flatten Tensor.transpose Tensor.dispose Tensor.dataToGPU: x
Tensor.T Tensor.mT Tensor.real Tensor.imag Tensor.shape Tensor.ndim Tensor.size Tensor.dtype: x
Tensor.itemsize Tensor.nbytes Tensor.device Tensor.disposed: x
Tensor.fill: x, one
Tensor.to_device: x, x.device
Tensor.__abs__ Tensor.__neg__ Tensor.__pos__ Tensor.__invert__ Tensor.__round__ Tensor.__len__: i
Tensor.__iter__ Tensor.__copy__ Tensor.__sizeof__ Tensor.__array_namespace__: x
Tensor.__dlpack_device__: x
Tensor.__deepcopy__: x, {}
Tensor.__getitem__: x, i | x, (i, i) | x, [i, i]
Tensor.__array_ufunc__: x, np.add, '__call__', x, y, out=(y,), where=mask
Tensor.__array_function__: x, np.sum, [tp.Tensor], (x,), {'where': mask}
"""
OPERATORS = "add sub mul floordiv mod pow and or xor lshift rshift"
for names, arguments in [(OPERATORS, "i, i"), ("truediv matmul", "x, y")]:
    forms = [f"Tensor.__{form}{name}__" for name in names.split() for form in ("", "r", "i")]
    QUEUED += f"{' '.join(forms)}: {arguments}\n"
for name in ["divmod", "rdivmod", "eq", "ne", "lt", "le", "gt", "ge"]:
    QUEUED += f"Tensor.__{name}__: x, y\n"

# These read a flag or a count, or a few. Each of their arrays is far larger than this.
MOST_BYTES = 16
WAITING = """
allclose: x, y, y, y
array_equal Tensor.__contains__: x, y
array_equiv: x, y
emath.arccos emath.arcsin emath.arctanh emath.log emath.log10 emath.log2 emath.sqrt: x
emath.logn emath.power: x, y
argwhere flatnonzero nonzero where: mask
unique unique_all unique_counts unique_inverse unique_values: i
bincount: i, v
digitize: x, v | [v, v], [one] * 32
repeat Tensor.repeat: v, i
asarray_chkfinite trim_zeros: v
geomspace: v, v
compress: mask[0], v, out=v
extract: mask, x
choose: i, x
put insert: x, i, v
delete: x, i | v, mask[0]
unravel_index: i, (8, 8)
ravel_multi_index: (i, i), (32, 32)
put_along_axis: v, i, v, 0
Tensor.__getitem__: x, mask
Tensor.__setitem__: x, i, y | x, mask, x.ravel()
quantile percentile: x, v | x, [v, v] | x, doubles
quantile percentile nanquantile nanpercentile: x, v, 0, y, method='inverted_cdf', weights=v
nanquantile nanpercentile: x, 0.5
nanargmin nanargmax: x, 0, i
Tensor.nonzero: mask
cov: x, fweights=i, aweights=v
partition argpartition: x, i
intersect1d union1d setdiff1d setxor1d: x, v
histogram histogram_bin_edges: x, v, weights=y | x | x, 'sqrt' | x, range=(one, one + 1)
histogram2d: v, v, [v, v], weights=v | v, v | v, v, range=pairs.cumsum(1)
histogramdd: [v, v], [v, v], weights=v | x[:, :2] | x[:, :2], range=pairs.cumsum(1)
image.warp: images, matrices, fill=v | images, matrices[:, :2], inverse=True
image.non_max_suppression: x[:, :4], v
image.roi_align: images, x[:, :4], i % 4, 2
image.warp: images, [[one, 0, one], [0, one, one]]
image.remap: images.astype('uint8'), x, y, method='nearest', fill=i
random.Generator.integers: rng, i, i + 5 | rng, i + 1 | rng, 0, [i + 1]
random.Generator.uniform random.Generator.normal: rng, v, v | rng, [v], [v]
random.Generator.exponential: rng, v | rng, [v]
interp: x, v, v, period=one
real_if_close: x * 1j, one
polymul polydiv: v, v
polyfit: i, v, 1, one / 1e6, w=v
piecewise: x, [mask], [lambda a, b: a * b, one], one
random.Generator.choice: rng, v, 4, p=v | rng, v, 4, False, v | rng, 32, p=list(v)
random.Generator.standard_gamma: rng, x, out=y
random.Generator.multivariate_hypergeometric: rng, i, 5 | rng, [3, 4], count
random.RandomState.randint: state, i, i + 5
random.RandomState.uniform: state, v, v
random.RandomState.choice: state, v, 4, p=v
linalg.cholesky linalg.eigh linalg.eigvalsh linalg.inv linalg.svd linalg.svdvals linalg.cond: unit
linalg.solve: unit, y
linalg.lstsq: unit, y, one
linalg.pinv: unit, one | unit[None], rtol=[one]
linalg.matrix_rank: unit, one | unit, rtol=one
linalg.matrix_power: unit, -1
linalg.norm: unit, 2
linalg.tensorinv: unit, 1
linalg.tensorsolve: unit, v
random.Generator.multivariate_normal: rng, v, unit, tol=one
"""
DISTRIBUTIONS = {
    "chisquare dirichlet geometric logseries pareto poisson power rayleigh standard_t weibull": "v",
    "beta f gamma gumbel laplace logistic lognormal negative_binomial vonmises wald": "v, v",
    "noncentral_chisquare": "v, v",
    "noncentral_f": "v, v, v",
    "triangular": "v, v, v + 1",
    "binomial multinomial": "i, v",
    "hypergeometric": "i, i, i",
    "zipf": "v + 1",
}
for names, arguments in DISTRIBUTIONS.items():
    WAITING += "".join(f"random.Generator.{name}: rng, {arguments}\n" for name in names.split())

# A tensor that stands for a Python number, or a shape, is read as one.
NUMBERS = """
arange: count, count, count
linspace: one, one, count
zeros ones empty broadcast_shapes: size
eye: count, count, count
identity fft.fftfreq fft.rfftfreq: count
bartlett blackman hamming hanning: count
kaiser: count, 1
polyder polyint: v, count
reshape broadcast_to Tensor.reshape: x[:2, :2], size
nn.max_pool nn.avg_pool: images, size
tile image.resize lib.stride_tricks.sliding_window_view: x, size
sum mean flip nn.softmax fft.fft cumsum sort: images, axis=count
roll top_k round diag tril split linalg.matrix_power fft.fft: x, count
std: x, ddof=count
indices: size
tri tril_indices triu_indices: count, count, count
diag_indices: count, count
mask_indices: count, tp.triu, count
vander: v, count
resize: x, size
unpackbits: i.astype('uint8'), count=count
pad: x, size | x, [count, count]
nn.layer_norm: x, epsilon=one
image.gaussian_blur: x, one | x, [one, one] | x, 1, window=size + 1
random.Generator.random: rng, size
random.Generator.choice: rng, count
random.Generator.standard_cauchy: rng, size
random.RandomState.random_sample random.RandomState.tomaxint: state, size
random.RandomState.rand random.RandomState.randn random.RandomState.seed: state, count
"""

# NumPy computes these, which `host_ops` counts and `host_fallback` governs.
FALLING_BACK = """
linalg.eig linalg.eigvals: unit
linalg.eigh linalg.eigvalsh linalg.svd linalg.svdvals linalg.pinv linalg.matrix_rank: large
linalg.cond: large
linalg.lstsq: large, large
linalg.norm: large, 2
roots: v
"""

# The exceptions, which docs/reading.md lists: each downloads an argument, for the reason above it.
READING = """
# To read is what they are for.
Tensor.dataSync Tensor.data Tensor.numpy Tensor.tolist Tensor.tobytes: x
Tensor.item Tensor.__bool__ Tensor.__int__ Tensor.__float__ Tensor.__complex__: one
Tensor.__index__: count
# The result is text, a pickle, a hash or memory of the host.
Tensor.__repr__ Tensor.__str__ Tensor.__dask_tokenize__ Tensor.__dlpack__: x
Tensor.__format__: x, ''
Tensor.__reduce_ex__: x, pickle.HIGHEST_PROTOCOL
array2string array_repr array_str: x
min_scalar_type: one
save savetxt savez savez_compressed: io.BytesIO(), x
frombuffer: tp.numpy.asarray(x)
fromiter: v, 'float32'
# Devices share no memory.
Tensor.to_device: x, tp.Device(backend='cpu')
# The values are the shapes of the results.
split array_split: v, i
hsplit vsplit dsplit: images, i
"""

WITHOUT_CASE = {
    *("default_device", "devices", "empty_cache", "flags", "isdtype", "memory", "profile"),
    *("set_default_device", "random.default_rng", "random.Generator.spawn", "elementwise"),
    *("random.RandomState.get_state", "random.RandomState.set_state"),
    "random.RandomState.random_integers",  # `randint`, with a warning
    *("random.Generator.bit_generator", "random.Generator.bytes", "random.RandomState.bytes"),
    *("load", "loadtxt", "genfromtxt", "fromfile", "fromstring", "set_flags"),
    *("image.read", "image.write", "show"),
    # These take functions, and tests/gradients/ checks that they read nothing.
    *("grad", "value_and_grad", "vjp", "checkpoint", "stop_gradient"),
    *("frompyfunc", "jit"),  # take no array
    "Tensor.__array__",  # a read, which `watched` forbids
    "Tensor.__delitem__",  # always raises
    "to_cuda",  # needs NVIDIA's driver: tests/interop/test_cuda.py
}
# Parameters that take no array data, in whichever function has them.
SETTINGS = """
UPLO align_corners api_version approximate assume_unique axes axis axis1 axis2 axisa axisb axisc
border casting causal compute_uv copy correction customTexShape d ddof decimals deg depth descending
destination device dilation dl_device dtype endpoint epsilon equal_nan full_matrices groups
half_pixel_centers hermitian include_initial index indexing inverse invert k keepdims kind largest
layout max_version memo method minlength mod mode n ndigits ndmin norm num offset optimize ord order
output_shape padding protocol replace reps retstep return_counts return_index return_inverse right
rowvar s shape shift shuffle side size sorted source sparse spec stable stream stride upper window
window_shape cov.bias can_cast.to Tensor.dataToGPU.out Tensor.__array_ufunc__.ufunc
file fname frombuffer.count frombuffer.like fromiter.count fromiter.like save.args savetxt.args
array2string.args array_repr.args array_str.args
Tensor.__array_function__.function Tensor.__array_function__.types
activation activations aligned iou_threshold max_boxes onesided output_padding reduce reset_after
reverse samples score_threshold nn.stft.step
check_valid antialias image.convert.target check_bounds full_range gray standard
bitorder dims func func1d function increasing mask_func max_work ndmax requirements strides subok
trim wrap writeable rollaxis.start
density overwrite_input return_indices returned
edge_order einsum_call polyfit.full polyfit.cov linalg.cond.p linalg.tensorinv.ind
"""
UFUNC_OPTIONS = {"where", "subok", "signature"}

ARRAYS = {
    "x": np.linspace(0.1, 0.9, 1024, dtype="float32").reshape(32, 32),
    "y": np.full((32, 32), 0.5, "float32"),
    "unit": np.eye(32, dtype="float32"),
    "large": np.eye(33, dtype="float32"),
    "mask": np.ones((32, 32), bool),
    "v": np.full(32, 1 / 32, "float32"),
    "doubles": np.linspace(0, 1, 32),
    "i": np.arange(32, dtype="int32"),
    "images": np.ones((4, 8, 8, 32), "float32"),
    "filters": np.ones((1, 1, 32, 32), "float32"),
    "matrices": np.tile(np.eye(3, dtype="float32"), (4, 1, 1)),
    "pairs": np.ones((2, 2), "float32"),
    "size": np.int32([2, 2]),
    "one": np.float32(1),
    "count": np.int32(2),
}


class Variables(dict):
    """New tensors for each call, since a read that is cached would hide a download."""

    def __missing__(self, name):
        if name == "rng":
            return tp.random.default_rng(0)
        if name == "state":
            return tp.random.RandomState(0)
        # Or else the smallest would stay on the host.
        with tp.flags(uniform_upload_size=0):
            return tp.tensor(ARRAYS[name])


def cases(*tables):
    text = "".join(tables).splitlines()
    lines = [line.split(": ", 1) for line in text if line and not line.startswith("#")]
    return [
        pytest.param(name, arguments, id=f"{name}({arguments})")
        for names, lists in lines
        for name in names.split()
        for arguments in lists.split(" | ")
    ]


def function_named(name):
    member = eval(f"tp.{name}")
    return member if callable(member) else lambda self: member.__get__(self)


def evaluated(arguments):
    scope = {"np": np, "tp": tp, "io": io, "pickle": pickle}
    scope["pack"] = lambda *args, **kwargs: (args, kwargs)
    return eval(f"pack({arguments})", scope, Variables())


@contextmanager
def watched():
    """A profile, of a block in which a tensor refuses to become an array by NumPy's protocol."""
    reached = []

    def refuse(self, *args, **kwargs):
        # Recorded too, since a caller may catch the error.
        reached.append(self.shape)
        raise AssertionError("tensorpy called __array__ on a tensor")

    with pytest.MonkeyPatch.context() as patch, tp.profile() as profile:
        patch.setattr(tp.Tensor, "__array__", refuse)
        yield profile
    assert reached == []


def profile_of(name, arguments):
    function, (args, kwargs) = function_named(name), evaluated(arguments)
    with watched() as profile:
        result = function(*args, **kwargs)
        if isinstance(result, tp.Readback):
            result.result()
    assert result is not NotImplemented
    return profile


def public_names():
    modules = ["emath", "linalg", "fft", "random", "nn", "image", "lib.stride_tricks"]
    names = list(tp.__all__)
    names += [f"{m}.{name}" for m in modules for name in operator.attrgetter(m)(tp).__all__]
    for owner in ["Tensor", "random.Generator", "random.RandomState"]:
        members = dir(operator.attrgetter(owner)(tp))
        names += [f"{owner}.{name}" for name in members if not name.startswith("_")]
    names += [f"Tensor.{name}" for name in vars(tp.Tensor) if name.startswith("__")]
    members = {name: operator.attrgetter(name)(tp) for name in names}
    return {
        name: member
        for name, member in members.items()
        if inspect.isroutine(member) or inspect.isdatadescriptor(member)
        # The functions of tp.random are the methods of one RandomState.
        if not inspect.ismethod(member)
    }


def holds_tensor(value):
    if isinstance(value, list | tuple | dict):
        return any(map(holds_tensor, value.values() if isinstance(value, dict) else value))
    return isinstance(value, tp.Tensor | tp.random.Generator | tp.random.RandomState)


def test_every_parameter_of_every_public_function_has_been_given_a_tensor():
    public, given = public_names(), {}
    for case in cases(QUEUED, WAITING, NUMBERS, FALLING_BACK, READING):
        name, (args, kwargs) = case.values[0], evaluated(case.values[1])
        bound = inspect.signature(function_named(name)).bind_partial(*args).arguments | kwargs
        # By the object, so that a case serves each of a function's names.
        parameters = given.setdefault(public.get(name), set())
        parameters |= {parameter for parameter, value in bound.items() if holds_tensor(value)}
    assert set(public) >= WITHOUT_CASE
    assert {name for name, member in public.items() if member not in given} == WITHOUT_CASE
    settings = set(SETTINGS.split())

    def takes_array_data(name, parameter):
        is_setting = parameter.name in settings or f"{name}.{parameter.name}" in settings
        # All ufuncs share the code of these, and the case of `__array_ufunc__` has a mask.
        is_setting |= isinstance(public[name], tp.ufunc) and parameter.name in UFUNC_OPTIONS
        # An annotation overrules the list, where another function's parameter may have the name.
        return "ArrayLike" in str(parameter) or not is_setting

    missing = [
        f"{name}.{parameter.name}"
        for name, member in public.items()
        if member in given and callable(member)
        for parameter in inspect.signature(member).parameters.values()
        if parameter.name not in given[member]
        and parameter.kind is not parameter.VAR_KEYWORD
        and takes_array_data(name, parameter)
    ]
    assert missing == []


@pytest.mark.parametrize(("name", "arguments"), cases(QUEUED))
def test_most_calls_download_nothing(name, arguments):
    profile = profile_of(name, arguments)
    assert (profile.downloaded_bytes, profile.host_ops) == (0, 0)


@pytest.mark.thorough
@pytest.mark.parametrize(("name", "arguments"), cases(WAITING, NUMBERS))
def test_some_calls_read_a_flag_or_a_count(name, arguments):
    profile = profile_of(name, arguments)
    assert profile.downloaded_bytes <= MOST_BYTES
    assert profile.host_ops == 0


@pytest.mark.parametrize(("name", "arguments"), cases(FALLING_BACK))
def test_work_on_the_host_is_counted_and_can_be_refused(name, arguments):
    with pytest.raises(NotImplementedError, match="host_fallback is 'raise'"):
        profile_of(name, arguments)
    with tp.flags(host_fallback="allow"):
        assert profile_of(name, arguments).host_ops > 0


@pytest.mark.parametrize(("name", "arguments"), cases(READING))
def test_the_exceptions_read_and_compute_nothing(name, arguments):
    profile = profile_of(name, arguments)
    assert profile.downloaded_bytes > 0
    assert profile.host_ops == 0


# Histograms read the range of each coordinate, and some rules for their bins read the quartiles.
PAIRS_READ = {
    "np.histogram_bin_edges(v, 'fd')": 2,
    "np.histogram2d(v, i, 2)": 2,
    "np.histogramdd(x.T, 2)": 3,
}


@pytest.mark.thorough
@pytest.mark.parametrize(
    "call",
    [
        call
        for table in ["COMMON", "ROUTED", "LACKING", "MUTATIONS", "QUERIES"]
        for call in numpy_cases.cases(getattr(numpy_cases, table))
    ],
)
def test_numpys_functions_download_only_in_a_fallback(call):
    tensors = numpy_cases.variables(tp.tensor)
    with tp.flags(host_fallback="allow"), watched() as profile:
        numpy_cases.run(call, tensors)
    assert min(x.nbytes for x in tensors.values()) > MOST_BYTES
    assert profile.host_ops > 0 or profile.downloaded_bytes <= MOST_BYTES * PAIRS_READ.get(call, 1)
