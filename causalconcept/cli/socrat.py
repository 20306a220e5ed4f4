"""The command `socrat`."""

import json
import logging
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from causalconcept.cli.preparing import prepare_out, quieten_libraries
from causalconcept.errors import InputError, printable
from causalconcept.socrat import Edits, explain
from causalconcept.socrat.explaining import check_request
from causalconcept.socrat.perturbations import Perturber
from causalconcept.socrat.selection import check_selection
from causalconcept.writing.destinations import SOCRAT
from causalconcept.writing.files import write_text

logger = logging.getLogger("causalconcept")
ANSWERS = "answers.json"
_REQUEST = ("perturbations", "budget", "batch_size", "seed")
_SELECTION = ("n_chunks", "gamma", "time_limit")


def socrat(arguments: Namespace) -> int:
    """Explain one output of a generative model, write the plots, and return the exit status."""
    out, text = Path(arguments.out), arguments.text
    request, selection = (
        {name: getattr(arguments, name) for name in names} for names in (_REQUEST, _SELECTION)
    )
    prepare_out(out, SOCRAT)
    stored = _read_answers(out / ANSWERS)
    check_request(text, **request)
    check_selection(**selection, node_limit=None)
    quieten_libraries()
    from causalconcept.models.fingerprints import fingerprint
    from causalconcept.socrat.text_generator import TextGenerator

    model = TextGenerator(
        arguments.model, arguments.max_new_tokens, arguments.device, arguments.trust_remote_code
    )
    if hasattr(model.tokenizer, "src_lang"):
        logger.warning("Warning: this translator's languages are those that it was saved with.")
    perturber = _perturber(arguments)
    # Cached answers are valid only for the same weights and the same length limit.
    weights = fingerprint(model.network, model.tokenizer)
    cache_key = {"model": weights, "max_new_tokens": arguments.max_new_tokens}
    reused = cache_key.items() <= stored.items()
    answers = stored["answers"] if reused else {}
    options = {"prefix": arguments.prefix, "perturber": perturber, "answers": answers}
    try:
        explanation = explain(model, text, **options, **request, **selection)
        explanation.write(out)
    except BaseException:
        if len(answers) > 1:
            write_text(out / ANSWERS, json.dumps({**cache_key, "answers": answers}))
            logger.info("The answers so far are in %s, and will be used again.", out / ANSWERS)
        raise
    if reused:
        (out / ANSWERS).unlink(missing_ok=True)
    if arguments.prefix + text in model.cut:
        logger.warning("Warning: the output was cut; --max-new-tokens allows a longer one.")
    print(explanation, printable(f"See {out / 'heatmap.png'} and {out / 'chunks.png'}"), sep="\n")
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


def _read_answers(file: Path) -> dict[str, Any]:
    """Read the cache that an interrupted run left. Refuse any other file of that name."""
    if not file.exists():
        return {}
    with suppress(ValueError, AttributeError):
        stored = json.loads(file.read_bytes())
        is_ours = stored.keys() == {"model", "max_new_tokens", "answers"}
        if is_ours and all(isinstance(answer, str) for answer in stored["answers"].values()):
            return stored
    raise InputError(f"{file} is not from an earlier run; move it, or choose another --out.")
