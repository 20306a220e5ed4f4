"""Concept explanations for neural classifiers.

The modules below this package serve the benchmark and are not yet a stable interface.
"""

__version__ = "0.1.0"
