"""The contract for concept methods, and CausalConcept."""
