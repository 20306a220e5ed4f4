"""The target `estimate`: trying each kind of job briefly, and adding up what each target needs."""
