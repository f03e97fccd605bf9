"""The benchmarks on ScanNet: from their official downloads to examples in a data folder."""
