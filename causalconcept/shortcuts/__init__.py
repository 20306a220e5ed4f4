"""Finding the cues that a classifier relies on, testing them by edits, and training them out.

`search` finds cues for `explain`. `probing` and `repairing` are the commands `probe` and `repair`.
All measure through a `Predictor`. docs/methods.md describes the method.
"""
