"""Jitted kernels for one deme: no MPI and no files."""
