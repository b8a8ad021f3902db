"""The less common of NumPy's functions. They are composed from `_functions`, and load on demand."""

import sys as _sys

from .._wrapping import wrap_members as _wrap_members
from .assembly import *
from .calculus import *
from .convolution import *
from .elementwise import *
from .files import *
from .grids import *
from .histograms import *
from .iteration import *
from .ordering import *
from .placing import *
from .polynomials import *
from .positions import *
from .statistics import *
from .storage import *
from .type_checks import *
from .user_functions import *
from .windows import *

_PACKAGE = _sys.modules[__name__]
_NAMES = [
    name
    for path, module in list(_sys.modules.items())
    if path.startswith(f"{__name__}.")
    for name in module.__all__
]
_wrap_members(_PACKAGE, _NAMES)
