import os

from hypothesis import settings

# The tests run side by side, and some start many ranks, so BLAS threads would only fight them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
# Kernels then run between guards, here and in the ranks that the tests start.
os.environ.setdefault("SKERRY_CHECKED", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=50)
settings.load_profile("seeded")
