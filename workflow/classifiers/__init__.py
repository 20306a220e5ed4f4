"""The classifiers that the benchmark trains and explains."""
