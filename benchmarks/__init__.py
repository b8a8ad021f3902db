"""tensorpy beside its peers. Run `python -m benchmarks --help`."""

import os

# A stored tuning would change what is measured. Drivers keep their shaders here too, so it lasts.
os.environ["XDG_CACHE_HOME"] = os.path.abspath(f"{__file__}/../../build/cache")
