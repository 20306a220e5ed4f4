"""Reading texts and labels from files as people really save them."""
