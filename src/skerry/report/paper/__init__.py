"""Cantú-Paz's figures 2 to 11, redrawn from fresh runs, and his conclusions tested on those runs."""
