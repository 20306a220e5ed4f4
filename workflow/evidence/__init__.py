"""The stage that tests the paper's claims. docs/evidence.md gives its methods."""
