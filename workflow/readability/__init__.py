"""A study: whether the concepts that `explain` reports can be read and trusted."""
