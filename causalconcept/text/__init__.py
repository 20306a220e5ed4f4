"""Word segmentation, phrase matching, text edits and tokenization."""
