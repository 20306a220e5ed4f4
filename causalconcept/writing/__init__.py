"""Writing files whole, and keeping text as text in them."""
