"""Verifying an installation, by runs whose distribution is known exactly, under whatever launcher started them."""
