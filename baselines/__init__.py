"""The methods that CausalConcept is compared with, one to a file."""
