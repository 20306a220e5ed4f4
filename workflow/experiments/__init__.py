"""The experiments as data, and the jobs that follow from them."""
