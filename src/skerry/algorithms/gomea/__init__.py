"""Gene-pool optimal mixing in a parameter-less population pyramid (P3, by Goldman and Punch)."""
