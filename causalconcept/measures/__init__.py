"""Metrics for a set of concepts: faithfulness, causal effect and interpretability."""
