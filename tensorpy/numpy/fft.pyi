# Written by tools/list_numpy_names.py.
import tensorpy as _tp
from tensorpy.numpy import _typing

fft = _typing.giving_array(_tp.fft.fft)
fft2 = _typing.giving_array(_tp.fft.fft2)
fftfreq = _typing.giving_array(_tp.fft.fftfreq)
fftn = _typing.giving_array(_tp.fft.fftn)
fftshift = _typing.giving_array(_tp.fft.fftshift)
hfft = _typing.giving_array(_tp.fft.hfft)
ifft = _typing.giving_array(_tp.fft.ifft)
ifft2 = _typing.giving_array(_tp.fft.ifft2)
ifftn = _typing.giving_array(_tp.fft.ifftn)
ifftshift = _typing.giving_array(_tp.fft.ifftshift)
ihfft = _typing.giving_array(_tp.fft.ihfft)
irfft = _typing.giving_array(_tp.fft.irfft)
irfft2 = _typing.giving_array(_tp.fft.irfft2)
irfftn = _typing.giving_array(_tp.fft.irfftn)
rfft = _typing.giving_array(_tp.fft.rfft)
rfft2 = _typing.giving_array(_tp.fft.rfft2)
rfftfreq = _typing.giving_array(_tp.fft.rfftfreq)
rfftn = _typing.giving_array(_tp.fft.rfftn)
