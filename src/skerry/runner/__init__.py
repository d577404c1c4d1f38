"""A whole run: batches, stopping and resuming."""
