"""Explaining a user's classifier: fitting, ranking, describing and saving its concepts."""
