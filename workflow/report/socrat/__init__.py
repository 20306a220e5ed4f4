"""The tables and figures of the stage `socrat`."""
