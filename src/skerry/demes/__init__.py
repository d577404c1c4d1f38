"""A deme as its kernels see it: rows of opaque words, how they are ordered, and the memory that demes share."""
