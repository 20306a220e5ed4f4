"""Reading and validating a user's texts and labels. docs/models.md has the formats and rules."""
