"""Simulated annealing in vector lanes, whose results are joined by partition crossover."""
