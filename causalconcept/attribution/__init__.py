"""From a concept back to words or pixels."""
