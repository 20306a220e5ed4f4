"""The report on a user's model, as a page and in a notebook."""
