"""Reading and validating a user's texts and labels. docs/data.md has the formats and rules."""
