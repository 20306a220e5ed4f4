"""Checks of the whole workflow that take too long for the tests. docs/reliability.md lists them."""
