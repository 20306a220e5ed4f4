"""The typed config, and loading it. `python -m workflow.config` prints its JSON schema."""
