"""Texts as words and as tokens."""
