"""The tests start some 300 processes, and each would spend a quarter of its start and exit looking for garbage."""

import atexit
import gc

gc.set_threshold(100_000)
atexit.register(gc.freeze)
