# Written by tools/list_numpy_names.py.
import tensorpy as _tp
from tensorpy.numpy import _typing

from numpy import base_repr as base_repr
from numpy import binary_repr as binary_repr
from numpy import bool as bool
from numpy import bool_ as bool_
from numpy import broadcast_shapes as broadcast_shapes
from numpy import byte as byte
from numpy import bytes_ as bytes_
from numpy import can_cast as can_cast
from numpy import cdouble as cdouble
from numpy import character as character
from numpy import clongdouble as clongdouble
from numpy import complex128 as complex128
from numpy import complex64 as complex64
from numpy import complexfloating as complexfloating
from numpy import csingle as csingle
from numpy import datetime64 as datetime64
from numpy import datetime_data as datetime_data
from numpy import double as double
from numpy import dtype as dtype
from numpy import dtypes as dtypes
from numpy import e as e
from . import emath as emath
from numpy import errstate as errstate
from numpy import euler_gamma as euler_gamma
from numpy import exceptions as exceptions
from numpy import False_ as False_
from . import fft as fft
from numpy import finfo as finfo
from ._flat import flatiter as flatiter
from numpy import flexible as flexible
from numpy import float16 as float16
from numpy import float32 as float32
from numpy import float64 as float64
from numpy import floating as floating
from numpy import format_float_positional as format_float_positional
from numpy import format_float_scientific as format_float_scientific
from numpy import generic as generic
from numpy import get_include as get_include
from numpy import get_printoptions as get_printoptions
from numpy import getbufsize as getbufsize
from numpy import geterr as geterr
from numpy import geterrcall as geterrcall
from numpy import half as half
from numpy import iinfo as iinfo
from numpy import index_exp as index_exp
from numpy import inexact as inexact
from numpy import inf as inf
from numpy import info as info
from numpy import int16 as int16
from numpy import int32 as int32
from numpy import int64 as int64
from numpy import int8 as int8
from numpy import int_ as int_
from numpy import intc as intc
from numpy import integer as integer
from numpy import intp as intp
from numpy import isscalar as isscalar
from numpy import issubdtype as issubdtype
from numpy import iterable as iterable
from . import linalg as linalg
from numpy import little_endian as little_endian
from numpy import long as long
from numpy import longdouble as longdouble
from numpy import longlong as longlong
from numpy import mintypecode as mintypecode
from numpy import nan as nan
from ._array import ndarray as ndarray
from numpy import ndindex as ndindex
from ._nditer import nditer as nditer
from numpy import newaxis as newaxis
from numpy import number as number
from numpy import object_ as object_
from numpy import pi as pi
from numpy import polynomial as polynomial
from numpy import printoptions as printoptions
from numpy import promote_types as promote_types
from . import random as random
from numpy import result_type as result_type
from numpy import s_ as s_
from numpy import ScalarType as ScalarType
from numpy import sctypeDict as sctypeDict
from numpy import set_printoptions as set_printoptions
from numpy import setbufsize as setbufsize
from numpy import seterr as seterr
from numpy import seterrcall as seterrcall
from numpy import short as short
from numpy import show_config as show_config
from numpy import show_runtime as show_runtime
from numpy import signedinteger as signedinteger
from numpy import single as single
from numpy import str_ as str_
from numpy import testing as testing
from numpy import timedelta64 as timedelta64
from numpy import True_ as True_
from numpy import typecodes as typecodes
from numpy import typename as typename
from numpy import typing as typing
from numpy import ubyte as ubyte
from numpy import uint as uint
from numpy import uint16 as uint16
from numpy import uint32 as uint32
from numpy import uint64 as uint64
from numpy import uint8 as uint8
from numpy import uintc as uintc
from numpy import uintp as uintp
from numpy import ulong as ulong
from numpy import ulonglong as ulonglong
from numpy import unsignedinteger as unsignedinteger
from numpy import ushort as ushort
from numpy import void as void
abs: _typing.Ufunc
absolute: _typing.Ufunc
acos: _typing.Ufunc
acosh: _typing.Ufunc
add: _typing.Ufunc
all = _typing.giving_array(_tp.all)
allclose = _tp.allclose
amax = _typing.giving_array(_tp.amax)
amin = _typing.giving_array(_tp.amin)
angle = _typing.giving_array(_tp.angle)
any = _typing.giving_array(_tp.any)
append = _typing.giving_array(_tp.append)
apply_along_axis = _typing.giving_array(_tp.apply_along_axis)
apply_over_axes = _typing.giving_array(_tp.apply_over_axes)
arange = _typing.giving_array(_tp.arange)
arccos: _typing.Ufunc
arccosh: _typing.Ufunc
arcsin: _typing.Ufunc
arcsinh: _typing.Ufunc
arctan: _typing.Ufunc
arctan2: _typing.Ufunc
arctanh: _typing.Ufunc
argmax = _typing.giving_array(_tp.argmax)
argmin = _typing.giving_array(_tp.argmin)
argpartition = _typing.giving_array(_tp.argpartition)
argsort = _typing.giving_array(_tp.argsort)
argwhere = _typing.giving_array(_tp.argwhere)
around = _typing.giving_array(_tp.around)
array = _typing.giving_array(_tp.array)
array2string = _tp.array2string
array_equal = _tp.array_equal
array_equiv = _tp.array_equiv
array_repr = _tp.array_repr
array_split = _typing.giving_any(_tp.array_split)
array_str = _tp.array_str
asanyarray = _typing.giving_array(_tp.asanyarray)
asarray = _typing.giving_array(_tp.asarray)
asarray_chkfinite = _typing.giving_array(_tp.asarray_chkfinite)
ascontiguousarray = _typing.giving_array(_tp.ascontiguousarray)
asfortranarray = _typing.giving_array(_tp.asfortranarray)
asin: _typing.Ufunc
asinh: _typing.Ufunc
astype = _typing.giving_array(_tp.astype)
atan: _typing.Ufunc
atan2: _typing.Ufunc
atanh: _typing.Ufunc
atleast_1d = _tp.atleast_1d
atleast_2d = _tp.atleast_2d
atleast_3d = _tp.atleast_3d
average = _tp.average
bartlett = _typing.giving_array(_tp.bartlett)
bincount = _typing.giving_array(_tp.bincount)
bitwise_and: _typing.Ufunc
bitwise_count: _typing.Ufunc
bitwise_invert: _typing.Ufunc
bitwise_left_shift: _typing.Ufunc
bitwise_not: _typing.Ufunc
bitwise_or: _typing.Ufunc
bitwise_right_shift: _typing.Ufunc
bitwise_xor: _typing.Ufunc
blackman = _typing.giving_array(_tp.blackman)
block = _typing.giving_array(_tp.block)
broadcast = _tp.broadcast
broadcast_arrays = _typing.giving_any(_tp.broadcast_arrays)
broadcast_to = _typing.giving_array(_tp.broadcast_to)
c_ = _tp.c_
cbrt: _typing.Ufunc
ceil: _typing.Ufunc
choose = _typing.giving_array(_tp.choose)
clip = _typing.giving_array(_tp.clip)
column_stack = _typing.giving_array(_tp.column_stack)
common_type = _tp.common_type
compress = _typing.giving_array(_tp.compress)
concat = _typing.giving_array(_tp.concat)
concatenate = _typing.giving_array(_tp.concatenate)
conj: _typing.Ufunc
conjugate: _typing.Ufunc
convolve = _typing.giving_array(_tp.convolve)
copy = _typing.giving_array(_tp.copy)
copysign: _typing.Ufunc
copyto = _tp.copyto
corrcoef = _typing.giving_array(_tp.corrcoef)
correlate = _typing.giving_array(_tp.correlate)
cos: _typing.Ufunc
cosh: _typing.Ufunc
count_nonzero = _typing.giving_array(_tp.count_nonzero)
cov = _typing.giving_array(_tp.cov)
cross = _typing.giving_array(_tp.cross)
cumprod = _typing.giving_array(_tp.cumprod)
cumsum = _typing.giving_array(_tp.cumsum)
cumulative_prod = _typing.giving_array(_tp.cumulative_prod)
cumulative_sum = _typing.giving_array(_tp.cumulative_sum)
deg2rad: _typing.Ufunc
degrees: _typing.Ufunc
delete = _typing.giving_array(_tp.delete)
diag = _typing.giving_array(_tp.diag)
diag_indices = _typing.giving_any(_tp.diag_indices)
diag_indices_from = _typing.giving_any(_tp.diag_indices_from)
diagflat = _typing.giving_array(_tp.diagflat)
diagonal = _typing.giving_array(_tp.diagonal)
diff = _typing.giving_array(_tp.diff)
digitize = _typing.giving_array(_tp.digitize)
divide: _typing.Ufunc
divmod: _typing.Ufunc
dot = _typing.giving_array(_tp.dot)
dsplit = _typing.giving_any(_tp.dsplit)
dstack = _typing.giving_array(_tp.dstack)
ediff1d = _typing.giving_array(_tp.ediff1d)
einsum = _typing.giving_array(_tp.einsum)
einsum_path = _tp.einsum_path
empty = _typing.giving_array(_tp.empty)
empty_like = _typing.giving_array(_tp.empty_like)
equal: _typing.Ufunc
exp: _typing.Ufunc
exp2: _typing.Ufunc
expand_dims = _typing.giving_array(_tp.expand_dims)
expm1: _typing.Ufunc
extract = _typing.giving_array(_tp.extract)
eye = _typing.giving_array(_tp.eye)
fabs: _typing.Ufunc
fill_diagonal = _tp.fill_diagonal
fix = _typing.giving_array(_tp.fix)
flatnonzero = _typing.giving_array(_tp.flatnonzero)
flip = _typing.giving_array(_tp.flip)
fliplr = _typing.giving_array(_tp.fliplr)
flipud = _typing.giving_array(_tp.flipud)
float_power: _typing.Ufunc
floor: _typing.Ufunc
floor_divide: _typing.Ufunc
fmax: _typing.Ufunc
fmin: _typing.Ufunc
fmod: _typing.Ufunc
frexp: _typing.Ufunc
from_dlpack = _typing.giving_array(_tp.from_dlpack)
frombuffer = _typing.giving_array(_tp.frombuffer)
fromfile = _typing.giving_array(_tp.fromfile)
fromfunction = _tp.fromfunction
fromiter = _typing.giving_array(_tp.fromiter)
frompyfunc = _tp.frompyfunc
fromstring = _typing.giving_array(_tp.fromstring)
full = _typing.giving_array(_tp.full)
full_like = _typing.giving_array(_tp.full_like)
gcd: _typing.Ufunc
genfromtxt = _typing.giving_array(_tp.genfromtxt)
geomspace = _typing.giving_array(_tp.geomspace)
gradient = _tp.gradient
greater: _typing.Ufunc
greater_equal: _typing.Ufunc
hamming = _typing.giving_array(_tp.hamming)
hanning = _typing.giving_array(_tp.hanning)
heaviside: _typing.Ufunc
histogram = _typing.giving_any(_tp.histogram)
histogram2d = _typing.giving_any(_tp.histogram2d)
histogram_bin_edges = _typing.giving_array(_tp.histogram_bin_edges)
histogramdd = _typing.giving_any(_tp.histogramdd)
hsplit = _typing.giving_any(_tp.hsplit)
hstack = _typing.giving_array(_tp.hstack)
hypot: _typing.Ufunc
i0 = _typing.giving_array(_tp.i0)
identity = _typing.giving_array(_tp.identity)
imag = _typing.giving_array(_tp.imag)
indices = _tp.indices
inner = _typing.giving_array(_tp.inner)
insert = _typing.giving_array(_tp.insert)
interp = _typing.giving_array(_tp.interp)
intersect1d = _tp.intersect1d
invert: _typing.Ufunc
isclose = _typing.giving_array(_tp.isclose)
iscomplex = _typing.giving_array(_tp.iscomplex)
iscomplexobj = _tp.iscomplexobj
isdtype = _tp.isdtype
isfinite: _typing.Ufunc
isfortran = _tp.isfortran
isin = _typing.giving_array(_tp.isin)
isinf: _typing.Ufunc
isnan: _typing.Ufunc
isneginf = _typing.giving_array(_tp.isneginf)
isposinf = _typing.giving_array(_tp.isposinf)
isreal = _typing.giving_array(_tp.isreal)
isrealobj = _tp.isrealobj
ix_ = _typing.giving_any(_tp.ix_)
kaiser = _typing.giving_array(_tp.kaiser)
kron = _typing.giving_array(_tp.kron)
lcm: _typing.Ufunc
ldexp: _typing.Ufunc
left_shift: _typing.Ufunc
less: _typing.Ufunc
less_equal: _typing.Ufunc
lexsort = _typing.giving_array(_tp.lexsort)
lib = _tp.lib
linspace = _tp.linspace
load = _tp.load
loadtxt = _typing.giving_array(_tp.loadtxt)
log: _typing.Ufunc
log10: _typing.Ufunc
log1p: _typing.Ufunc
log2: _typing.Ufunc
logaddexp: _typing.Ufunc
logaddexp2: _typing.Ufunc
logical_and: _typing.Ufunc
logical_not: _typing.Ufunc
logical_or: _typing.Ufunc
logical_xor: _typing.Ufunc
logspace = _typing.giving_array(_tp.logspace)
mask_indices = _typing.giving_any(_tp.mask_indices)
matmul: _typing.Ufunc
matrix_transpose = _typing.giving_array(_tp.matrix_transpose)
matvec: _typing.Ufunc
max = _typing.giving_array(_tp.max)
maximum: _typing.Ufunc
may_share_memory = _tp.may_share_memory
mean = _typing.giving_array(_tp.mean)
median = _typing.giving_array(_tp.median)
meshgrid = _typing.giving_any(_tp.meshgrid)
mgrid = _tp.mgrid
min = _typing.giving_array(_tp.min)
min_scalar_type = _tp.min_scalar_type
minimum: _typing.Ufunc
mod: _typing.Ufunc
modf: _typing.Ufunc
moveaxis = _typing.giving_array(_tp.moveaxis)
multiply: _typing.Ufunc
nan_to_num = _typing.giving_array(_tp.nan_to_num)
nanargmax = _typing.giving_array(_tp.nanargmax)
nanargmin = _typing.giving_array(_tp.nanargmin)
nancumprod = _typing.giving_array(_tp.nancumprod)
nancumsum = _typing.giving_array(_tp.nancumsum)
nanmax = _typing.giving_array(_tp.nanmax)
nanmean = _typing.giving_array(_tp.nanmean)
nanmedian = _typing.giving_array(_tp.nanmedian)
nanmin = _typing.giving_array(_tp.nanmin)
nanpercentile = _typing.giving_array(_tp.nanpercentile)
nanprod = _typing.giving_array(_tp.nanprod)
nanquantile = _typing.giving_array(_tp.nanquantile)
nanstd = _typing.giving_array(_tp.nanstd)
nansum = _typing.giving_array(_tp.nansum)
nanvar = _typing.giving_array(_tp.nanvar)
ndenumerate = _tp.ndenumerate
ndim = _tp.ndim
negative: _typing.Ufunc
nextafter: _typing.Ufunc
nonzero = _typing.giving_any(_tp.nonzero)
not_equal: _typing.Ufunc
ogrid = _tp.ogrid
ones = _typing.giving_array(_tp.ones)
ones_like = _typing.giving_array(_tp.ones_like)
outer = _typing.giving_array(_tp.outer)
packbits = _typing.giving_array(_tp.packbits)
pad = _typing.giving_array(_tp.pad)
partition = _typing.giving_array(_tp.partition)
percentile = _typing.giving_array(_tp.percentile)
permute_dims = _typing.giving_array(_tp.permute_dims)
piecewise = _typing.giving_array(_tp.piecewise)
place = _tp.place
poly = _tp.poly
poly1d = _tp.poly1d
polyadd = _tp.polyadd
polyder = _tp.polyder
polydiv = _tp.polydiv
polyfit = _tp.polyfit
polyint = _tp.polyint
polymul = _tp.polymul
polysub = _tp.polysub
polyval = _tp.polyval
positive: _typing.Ufunc
pow: _typing.Ufunc
power: _typing.Ufunc
prod = _typing.giving_array(_tp.prod)
ptp = _typing.giving_array(_tp.ptp)
put = _tp.put
put_along_axis = _tp.put_along_axis
putmask = _tp.putmask
quantile = _typing.giving_array(_tp.quantile)
r_ = _tp.r_
rad2deg: _typing.Ufunc
radians: _typing.Ufunc
ravel = _typing.giving_array(_tp.ravel)
ravel_multi_index = _typing.giving_array(_tp.ravel_multi_index)
real = _typing.giving_array(_tp.real)
real_if_close = _typing.giving_array(_tp.real_if_close)
reciprocal: _typing.Ufunc
remainder: _typing.Ufunc
repeat = _typing.giving_array(_tp.repeat)
require = _typing.giving_array(_tp.require)
reshape = _typing.giving_array(_tp.reshape)
resize = _typing.giving_array(_tp.resize)
right_shift: _typing.Ufunc
rint: _typing.Ufunc
roll = _typing.giving_array(_tp.roll)
rollaxis = _typing.giving_array(_tp.rollaxis)
roots = _typing.giving_array(_tp.roots)
rot90 = _typing.giving_array(_tp.rot90)
round = _typing.giving_array(_tp.round)
row_stack = _typing.giving_array(_tp.row_stack)
save = _tp.save
savetxt = _tp.savetxt
savez = _tp.savez
savez_compressed = _tp.savez_compressed
searchsorted = _typing.giving_array(_tp.searchsorted)
select = _typing.giving_array(_tp.select)
setdiff1d = _typing.giving_array(_tp.setdiff1d)
setxor1d = _typing.giving_array(_tp.setxor1d)
shape = _tp.shape
shares_memory = _tp.shares_memory
sign: _typing.Ufunc
signbit: _typing.Ufunc
sin: _typing.Ufunc
sinc = _typing.giving_array(_tp.sinc)
sinh: _typing.Ufunc
size = _tp.size
sort = _typing.giving_array(_tp.sort)
sort_complex = _typing.giving_array(_tp.sort_complex)
spacing: _typing.Ufunc
split = _typing.giving_any(_tp.split)
sqrt: _typing.Ufunc
square: _typing.Ufunc
squeeze = _typing.giving_array(_tp.squeeze)
stack = _typing.giving_array(_tp.stack)
std = _typing.giving_array(_tp.std)
subtract: _typing.Ufunc
sum = _typing.giving_array(_tp.sum)
swapaxes = _typing.giving_array(_tp.swapaxes)
take = _typing.giving_array(_tp.take)
take_along_axis = _typing.giving_array(_tp.take_along_axis)
tan: _typing.Ufunc
tanh: _typing.Ufunc
tensordot = _typing.giving_array(_tp.tensordot)
tile = _typing.giving_array(_tp.tile)
trace = _typing.giving_array(_tp.trace)
transpose = _typing.giving_array(_tp.transpose)
trapezoid = _typing.giving_array(_tp.trapezoid)
tri = _typing.giving_array(_tp.tri)
tril = _typing.giving_array(_tp.tril)
tril_indices = _typing.giving_any(_tp.tril_indices)
tril_indices_from = _typing.giving_any(_tp.tril_indices_from)
trim_zeros = _tp.trim_zeros
triu = _typing.giving_array(_tp.triu)
triu_indices = _typing.giving_any(_tp.triu_indices)
triu_indices_from = _typing.giving_any(_tp.triu_indices_from)
true_divide: _typing.Ufunc
trunc: _typing.Ufunc
ufunc = _tp.ufunc
union1d = _typing.giving_array(_tp.union1d)
unique = _tp.unique
unique_all = _tp.unique_all
unique_counts = _tp.unique_counts
unique_inverse = _tp.unique_inverse
unique_values = _typing.giving_array(_tp.unique_values)
unpackbits = _typing.giving_array(_tp.unpackbits)
unravel_index = _typing.giving_any(_tp.unravel_index)
unstack = _typing.giving_any(_tp.unstack)
unwrap = _typing.giving_array(_tp.unwrap)
vander = _typing.giving_array(_tp.vander)
var = _typing.giving_array(_tp.var)
vdot = _typing.giving_array(_tp.vdot)
vecdot: _typing.Ufunc
vecmat: _typing.Ufunc
vectorize = _tp.vectorize
vsplit = _typing.giving_any(_tp.vsplit)
vstack = _typing.giving_array(_tp.vstack)
where: _typing.Overloaded
zeros = _typing.giving_array(_tp.zeros)
zeros_like = _typing.giving_array(_tp.zeros_like)
