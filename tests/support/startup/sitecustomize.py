"""The tests start some 300 processes, and each would otherwise search its imports for garbage again and again."""

import gc

gc.set_threshold(100_000)
