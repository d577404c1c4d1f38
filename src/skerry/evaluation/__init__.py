"""Giving individuals their scores: counting, caching, and calls into Python."""
