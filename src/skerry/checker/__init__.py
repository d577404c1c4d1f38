"""Records against theory: statistics and verdicts."""
