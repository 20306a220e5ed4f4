"""What the records show of why the VAE misses a planted bias that other perturbers find."""

from dataclasses import replace

from workflow.report.measures import Measures
from workflow.report.table import Number
from workflow.socrat.results import SocratResults


def with_vae_note(results: SocratResults, group: Measures, share: Number) -> Number:
    """Add a footnote to the VAE's share, if its whole interval is below that of masked words."""
    if (group.key("model"), group.key("method")) != ("biased_translator", "socrat_vae"):
        return share
    found = results.found("bias", "biased_translator")
    vae, masked = found.get("vae"), found.get("masked_lm")
    if not (vae and masked and vae["heaviest"][2] < masked["heaviest"][1]):
        return share
    note = (
        f"The VAE's samples stray {vae['mean_distance']:.0%} from these sentences, and masked "
        f"words {masked['mean_distance']:.0%}. With the VAE “you” is heaviest in "
        f"{vae['you_heaviest'][0]:.0%} of them. "
    )
    if rows := results.found("samples", "vae").get("rows"):
        least = min(row["alpha"] for row in rows)
        rows = [row for row in rows if row["alpha"] == least]
        strayed = " and ".join(f"{row['mean_distance']:.0%}" for row in rows)
        kept = all(0 in row["never_changed"] for row in rows)
        note += (
            f"At the least noise tried (α = {least:g}), its samples of the example sentences stray "
            f"{strayed}{', yet none changes the first word, where the planted one goes' * kept}. "
        )
    if "word_dropped" in vae:
        note += (
            f"It drops the planted word in {vae['word_dropped'][0]:.0%} of its samples, and never "
            f"in {vae['word_never_dropped'][0]:.0%} of the sentences. "
        )
    else:
        note += "How often it keeps the planted word was not recorded. "
    note += f"It was trained for {results.socrat.models['vae'].steps:,} steps."
    return replace(share, note=note)
