"""The target `estimate`: published job times, scaled to this machine and this config."""
