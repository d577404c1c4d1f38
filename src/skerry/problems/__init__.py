"""Fitness functions and instance files."""
