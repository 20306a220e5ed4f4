"""The command `causalconcept`. docs/commands.md is its reference."""
