"""Maintainers' commands: speed benchmarks, and checks that take too long for the tests."""

# The cases of speed.csv, in its order. Each is a function in speed_cases.py.
CASES = ("fit", "fit_many", "activations", "removal", "concepts", "explain", "checks")
