"""Writing files atomically, and escaping text for them."""
