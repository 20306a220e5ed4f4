"""Running a network: the hardware, batches, the training loop, checkpoints and progress."""
