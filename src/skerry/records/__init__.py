"""The HDF5 results format: writing, reading and checkpoints."""
