"""What every jitted kernel stands on: compilation, structs, vector lanes, bit tricks and random streams."""
