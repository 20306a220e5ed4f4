"""Testing a suspected shortcut, and training it out of a model."""
