"""The audit: sampled steps of a real run, held against the exact distribution that its settings give each of them."""
