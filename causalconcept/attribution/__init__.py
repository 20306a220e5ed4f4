"""Attributing concepts and predictions to words or pixels."""
