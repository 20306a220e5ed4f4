"""Concept fits: which runs a config gives, the jobs that they form, and fitting them."""
