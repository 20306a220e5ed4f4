"""Evaluating a fit: the list of measures, and the functions that compute them."""
