"""A stock decoder with object tokens, masks and identifiers round it; decoding; saving and loading."""
