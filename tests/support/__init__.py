"""Generated data, naive twins and official evaluators, which the tests and the benchmarks share."""
