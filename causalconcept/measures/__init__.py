"""How faithful, effective and readable a set of concepts is."""
