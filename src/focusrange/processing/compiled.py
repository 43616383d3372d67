"""The one way in which hot loops are compiled."""

import numba

kernel = numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
