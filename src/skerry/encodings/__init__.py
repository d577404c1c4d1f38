"""Genome types: how a genome is packed into words, drawn at random, written as text and stored in a file."""
