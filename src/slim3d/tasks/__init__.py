"""Examples: the benchmarks' readers, generated rooms, and the folder that holds them."""
