"""Runs with exact predictions, which prove an installation right."""
