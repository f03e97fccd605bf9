"""Studies: variants of one recipe, over several seeds, in one table."""
