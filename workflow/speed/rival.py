"""From texts to ten PCA concepts with keywords, beside interpreto."""

import json
import subprocess
import sys
from functools import partial
from importlib.metadata import version
from pathlib import Path

import torch

from baselines.pca import Pca
from causalconcept.attribution.keywords import find_keywords
from causalconcept.attribution.scoring import score_batch
from causalconcept.concepts.contract import Budget
from causalconcept.concepts.thresholds import presence_thresholds
from causalconcept.models.wrapped import Setup, WrappedModel, wrap_model
from causalconcept.runtime.batching import sorted_batches
from causalconcept.text.tokens import batch_of, lengths_of
from workflow.speed.cases import BATCH_SIZES, CONCEPTS, LAYER, packed, trial_texts
from workflow.speed.timing import Comparison, seconds, share_in_products

INTERPRETO = "interpreto==0.5.2"
# It is installed without its own list, which asks for CUDA 11 beside whatever torch needs.
_NEEDS = ("nltk", "nnsight>=0.7,<0.8", "jaxtyping<=0.2.36", "beartype", "matplotlib", "einops")


def concepts(folder: Path, texts: list[str], environment: Path) -> Comparison:
    """Neither side is timed on importing, or on loading the model in `folder`."""
    wrapped = wrap_model(folder, None, Setup(layer=LAYER), "cpu", False)
    work = partial(_keywords, wrapped, texts)
    # The profile comes first, and so warms our side up as a trial does theirs.
    in_products, ours = share_in_products(work), seconds(work)
    task = {"model": str(folder), "texts": texts, "layer": LAYER, "concepts": CONCEPTS}
    task |= {"batch_sizes": BATCH_SIZES, "threads": torch.get_num_threads()}
    task |= {"trial": trial_texts(texts)}
    command = [str(_python(environment)), "-I", str(Path(__file__).with_name("with_interpreto.py"))]
    done = subprocess.run(
        command, input=json.dumps(task), stdout=subprocess.PIPE, text=True, check=True
    )
    size, theirs = json.loads(done.stdout.splitlines()[-1])
    baseline = f"{INTERPRETO.replace('==', ' ')} at batch size {size}"
    return Comparison("concepts", baseline, ours, theirs, in_products)


@torch.no_grad()
def _keywords(wrapped: WrappedModel, texts: list[str]) -> list[list[str]]:
    model, encoded = wrapped.model, wrapped.encoder([(text,) for text in texts])
    batches = [[encoded[row] for row in rows] for rows in sorted_batches(lengths_of(encoded))]
    hidden = [model.phi(batch_of(batch)) for batch in batches]
    ordered = [text for batch in batches for text in batch]
    data = packed(hidden, 0)
    found = Pca().fit(data, model.head, CONCEPTS, Budget(len(texts)), 0)
    text_scores = [
        scored
        for pair in zip(hidden, batches, strict=True)
        for scored in score_batch(model, found, found.explained, *pair)
    ]
    levels = presence_thresholds(torch.stack([scored.whole for scored in text_scores]))
    return find_keywords([text.by_terms().words for text in ordered], text_scores, levels)


def _python(environment: Path) -> Path:
    """Of an environment with the same torch and transformers, which is made on the first call."""
    python, ready = environment / "bin" / "python", environment / "ready"
    if not ready.is_file():
        subprocess.run([sys.executable, "-m", "venv", environment], check=True)
        same = [
            f"{package}=={version(package).partition('+')[0]}"
            for package in ("torch", "transformers", "scikit-learn")
        ]
        for packages in ([*same, *_NEEDS], ["--no-deps", INTERPRETO]):
            subprocess.run([python, "-m", "pip", "install", "--quiet", *packages], check=True)
        ready.touch()
    return python
