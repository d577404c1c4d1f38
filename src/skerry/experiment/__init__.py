"""Settings, sweeps and topologies, as validated plain data."""
