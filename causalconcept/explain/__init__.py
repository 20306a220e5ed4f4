"""Explaining a user's classifier: fitting, ranking, applying and saving its concepts."""
