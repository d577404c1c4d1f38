"""What a deme does in an epoch. Each algorithm is a file here, and its settings one in `experiment/`."""
