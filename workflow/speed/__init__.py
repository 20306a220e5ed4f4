"""Speed benchmarks. Each gives a ratio that was measured in one run."""
