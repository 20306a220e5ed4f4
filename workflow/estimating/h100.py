"""What the projection assumes of an H100. None of it was measured, or fitted to a run."""

# About 40% and 60% of the card's peaks for dense bf16 and for fp32, and 75% of its bandwidth.
FLOPS_PER_SECOND = {"bf16": 400e12, "fp32": 40e12}
BYTES_PER_SECOND = 2.5e12
# What one operation takes at least: of the core that launches it, and of the card.
LAUNCH_SECONDS, KERNEL_SECONDS = 10e-6, 2e-6
CORES = 8
ASSUMPTIONS = (
    f"It assumes {FLOPS_PER_SECOND['bf16'] / 1e12:.0f} TFLOP/s in bf16, "
    f"{FLOPS_PER_SECOND['fp32'] / 1e12:.0f} in fp32 and {BYTES_PER_SECOND / 1e12} TB/s, and that "
    f"an operation takes at least {LAUNCH_SECONDS * 1e6:.0f} µs of a core and "
    f"{KERNEL_SECONDS * 1e6:.0f} µs of the card. 'At best' has {CORES} cores keep the card busy, "
    "with no loss from sharing it. CUDA graphs, downloads and work outside torch are left out."
)


def arithmetic_seconds(flops: float, written_bytes: float, precision: str) -> float:
    """An operation is taken to read as much as it writes."""
    return max(flops / FLOPS_PER_SECOND[precision], 2 * written_bytes / BYTES_PER_SECOND)


def hours(operations: list[float], arithmetic: list[float]) -> tuple[float, float]:
    """Of these jobs one at a time, and at best when they share the card."""
    card = [
        seconds + count * KERNEL_SECONDS
        for count, seconds in zip(operations, arithmetic, strict=True)
    ]
    alone = [
        max(busy, count * LAUNCH_SECONDS) for count, busy in zip(operations, card, strict=True)
    ]
    return sum(alone) / 3600, max(sum(card), sum(alone) / CORES, *alone) / 3600
