"""Workers cannot import a package's `__main__`, so the program is in `finder`."""

import sys

from .finder import main

sys.exit(main())
