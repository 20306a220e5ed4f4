"""Cues: what a model relies on in the text itself, found and proved by editing texts."""
