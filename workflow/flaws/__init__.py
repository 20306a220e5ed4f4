"""Classifiers with planted flaws, and how well `explain` finds them and `repair` mends them."""
