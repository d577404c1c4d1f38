"""The epoch loop over many demes: schedule, migration, placement on ranks and transport."""
