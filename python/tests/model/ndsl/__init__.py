"""A toy with NDSL's habits, under the names that `gridwind.ndsl` relies on. Its rank is alone."""

import sys

if "gt4py.cartesian.config" in sys.modules:
    raise RuntimeError("GT4Py has come first")
