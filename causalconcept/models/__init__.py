"""A network split into φ (inputs to activations) and ψ (activations to probabilities)."""
