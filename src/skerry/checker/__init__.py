"""Comparing recorded runs with theory: statistics and verdicts."""
