"""Proving an installation right: runs whose law is known exactly, under whatever launcher started them."""
