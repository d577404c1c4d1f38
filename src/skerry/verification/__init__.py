"""Where the engine meets the checker: `compare`, which replays a run for its audit, and `verify`."""
