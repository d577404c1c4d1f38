"""Choosing the number of demes, their size and the topology."""
