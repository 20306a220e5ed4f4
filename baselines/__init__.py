"""The baselines that CausalConcept is compared with, one per file."""
