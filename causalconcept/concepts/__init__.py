"""The interface for concept methods, and CausalConcept, Knockout and Reliance."""
