import numpy as np

from .minmax import generic

count_nonzero = generic(np.count_nonzero)
