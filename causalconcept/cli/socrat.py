"""The command `socrat`."""

import json
import logging
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from causalconcept.cli.preparing import prepare_out, quieten_libraries
from causalconcept.errors import printable
from causalconcept.socrat import Edits, explain
from causalconcept.socrat.explaining import check_request
from causalconcept.socrat.perturbing import Perturber
from causalconcept.socrat.selection import check_selection
from causalconcept.writing.files import write_text

logger = logging.getLogger("causalconcept")
ANSWERS = "answers.json"
_REQUEST = ("perturbations", "budget", "batch_size", "seed")
_SELECTION = ("n_chunks", "gamma", "time_limit")


def socrat(arguments: Namespace) -> int:
    out, text = Path(arguments.out), arguments.text
    request, selection = (
        {name: getattr(arguments, name) for name in names} for names in (_REQUEST, _SELECTION)
    )
    prepare_out(out)
    check_request(text, **request)
    check_selection(**selection, node_limit=None)
    quieten_libraries()
    from causalconcept.models.copies import fingerprint
    from causalconcept.socrat.generating import Generator

    model = Generator(
        arguments.model, arguments.max_new_tokens, arguments.device, arguments.trust_remote_code
    )
    if hasattr(model.tokenizer, "src_lang"):
        logger.warning("Warning: this translator's languages are those that it was saved with.")
    perturber = _perturber(arguments)
    # Answers of other weights, or of another length, must not be taken for this model's.
    weights = fingerprint(model.network, model.tokenizer)
    owner = {"model": weights, "max_new_tokens": arguments.max_new_tokens}
    answers = _kept_answers(out / ANSWERS, owner)
    options = {"prefix": arguments.prefix, "perturber": perturber, "answers": answers}
    try:
        found = explain(model, text, **options, **request, **selection)
        found.write(out)
    except BaseException:
        if len(answers) > 1:
            write_text(out / ANSWERS, json.dumps({**owner, "answers": answers}))
            logger.info("The answers so far are in %s, and will be used again.", out / ANSWERS)
        raise
    if _kept_answers(out / ANSWERS, owner):
        (out / ANSWERS).unlink()
    if arguments.prefix + text in model.cut:
        logger.warning("Warning: the output was cut; --max-new-tokens allows a longer one.")
    print(found, printable(f"See {out / 'heatmap.png'} and {out / 'chunks.png'}"), sep="\n")
    return 0


def _perturber(arguments: Namespace) -> Perturber:
    from causalconcept.socrat import MaskedWords, SentenceVae

    name, device = arguments.perturber, arguments.device
    if name == "edits":
        return Edits("word")
    if name and Path(name, "vae.json").is_file():
        return SentenceVae.load(name, device=device)
    given = [name] if name else []
    return MaskedWords(*given, device=device, trust_remote_code=arguments.trust_remote_code)


def _kept_answers(file: Path, owner: dict[str, Any]) -> dict[str, str]:
    """A file that cannot be used only means that the model is asked again."""
    with suppress(OSError, ValueError, LookupError, AttributeError):
        kept = json.loads(file.read_bytes())
        if owner.items() <= kept.items():
            answers = kept["answers"].items()
            return {text: answer for text, answer in answers if isinstance(answer, str)}
    return {}
