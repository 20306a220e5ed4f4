"""Reports on a user's model: HTML pages, notebook views and console output."""
