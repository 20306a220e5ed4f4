"""An interval for a share of 0 or 1, to which resampling the rows gives no width."""

from dataclasses import replace

from scipy.stats import binomtest

from workflow.report.table import Number


def with_binomial_bound(share: Number, rows: int | None) -> Number:
    """Use the Clopper-Pearson interval if all `rows` agree. Any other share is left as it is."""
    if not rows or share.interval not in ((0, 0), (1, 1)):
        return share
    low, high = binomtest(rows if share.value else 0, rows).proportion_ci()
    note = f"All {rows} rows agree, so this is the exact binomial interval."
    return replace(share, interval=(float(low), float(high)), note=note)
