"""The `Predictor` for a torch network and its tokenizer."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError, warn
from causalconcept.models import forward_adapters
from causalconcept.models.batched import (
    NONDETERMINISTIC,
    BatchedNetwork,
    check_finite,
    model_errors,
    unbatch,
)
from causalconcept.models.copies import copy_network, restoring_state
from causalconcept.models.forward_adapters import ForwardAdapter
from causalconcept.models.label_words import label_word_adapter
from causalconcept.models.outputs import Output, find_output
from causalconcept.models.parity import ParityCheck
from causalconcept.models.precision import full_precision
from causalconcept.models.predictor import Predictions, Predictor, checked_labels
from causalconcept.models.prompt_reference import PromptReference
from causalconcept.models.setup import Setup
from causalconcept.models.sources import Source
from causalconcept.models.task import Task
from causalconcept.models.tokenization import UserEncoder
from causalconcept.models.wrappers import base_network, is_peft_model, text_config, unwrap
from causalconcept.reading.rows import Row
from causalconcept.runtime.batching import each_batch, sorted_batches
from causalconcept.runtime.hardware import Hardware
from causalconcept.runtime.progress import progress
from causalconcept.text.matching import Parts
from causalconcept.text.tokens import Encoded, batch_of, lengths_of

# On a CPU, smaller batches waste less on padding.
_CPU_BATCH_POSITIONS = 1024


class NetworkPredictor(Predictor):
    """Runs an fp32 copy of a user's network whole. Construct it under `full_precision`.

    Args:
        source: The loaded network and tokenizer.
        setup: The user's options.
        device: A device from `choose_device`.
        batch_size: Texts in a batch. By default, batches are filled to a number of tokens.

    Attributes:
        name: The hub id or folder; empty if the model has neither.
        original: The user's network, which is never changed.
        model: The copy that is run.
        setup: The options, with their defaults filled in.
        untrained: Whether the classification head looks untrained.
        refusal: Why the model cannot be run correctly, if so.
    """

    def __init__(
        self, source: Source, setup: Setup, device: str, batch_size: int | None = None
    ) -> None:
        self.source, self.name, self.original = source, source.name, source.network
        self.refusal, self._batch_size = source.refusal, batch_size
        original, max_length = unwrap(source.network), source.max_length(setup)
        self.display_name = source.name or type(original).__name__
        self.untrained = source.incomplete or (not setup.label_words and _has_new_head(original))
        self.setup, self.tokenizer = (
            setup,
            source.user_tokenizer,
        )
        # A prompt's trailing space belongs to the label word that follows it.
        self.encoder = UserEncoder(
            self.tokenizer, max_length, setup.prompt and setup.prompt.rstrip(" ")
        )
        reference = copy_network(original).requires_grad_(False).to(device, torch.float32)
        network = copy_network(reference)
        adapter, self.label_tokens = self._choose_adapter(network, reference)
        self.dummy_batch = self.encoder.dummy_batch(setup.pair).to(device)
        adapter, self.task = self._detect_output(network, replace(adapter, restores_state=True))
        self.model = BatchedNetwork(network, adapter, self.task)
        self.model.hardware = Hardware(device)
        logits = self.model.unbatched_logits(self.dummy_batch)
        if not self.model.calibrate(self.dummy_batch, logits):
            raise InputError(NONDETERMINISTIC)
        self.labels = _label_names(setup, network, logits.shape[1])
        multi_label = self.task is Task.MULTI_LABEL
        self.setup = replace(
            setup, max_length=max_length, label_names=self.labels, multi_label=multi_label
        )
        prompted = (
            None
            if setup.prompt is None
            else PromptReference(
                self.tokenizer,
                setup.prompt,
                setup.label_words or (),
                getattr(reference, "config", None),
            )
        )
        self.parity = ParityCheck(reference, self.tokenizer, self.encoder, adapter, prompted)

    def check(self, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        """Run the parity check, and refuse the model if its own outputs cannot be reproduced.

        Args:
            texts: Texts like those that will be classified.
            encoded: Their tokens, from `encoder`.
        """
        if self.refusal:
            raise InputError(self.refusal)
        self.parity.check(self.model, texts, encoded)

    @full_precision()
    def _predict(self, texts: Sequence[Parts], description: str) -> Predictions:
        encoded, device = self.encoder(texts, with_words=False), self.model.hardware.device
        lengths = lengths_of(encoded)
        if not lengths.all():
            raise InputError("The tokenizer makes no token of one of the texts; remove that text.")
        if self._batch_size:
            batches = list(lengths.argsort().split(self._batch_size))
        else:
            batches = sorted_batches(lengths, *[_CPU_BATCH_POSITIONS] * (device == "cpu"))

        def run(rows: Tensor) -> Tensor:
            return self.model(batch_of([encoded[row] for row in rows]).to(device))

        probabilities = torch.empty(len(texts), len(self.labels))
        for rows, logits in each_batch(progress(batches, description), run):
            probabilities[rows] = self.task.probabilities(logits).cpu()
        return Predictions.of(check_finite(probabilities), self.task)

    def edit_is_truncated(self, texts: Sequence[Parts], edited: Sequence[Parts]) -> list[bool]:
        before, after = (self.encoder(side, with_words=False) for side in (texts, edited))
        pairs = zip(before, after, strict=True)
        return [(old.cut or new.cut) and old.tokens.equal(new.tokens) for old, new in pairs]

    def _choose_adapter(
        self, network: Any, reference: nn.Module
    ) -> tuple[ForwardAdapter, list[int]]:
        """Return the forward adapter and any label words' token ids, and configure the encoder.

        `network` may be changed. `reference` is the copy that the parity check runs.
        """
        tokenizer, prompt, words = self.tokenizer, self.setup.prompt, self.setup.label_words
        uses_types = forward_adapters.wants_types(network, tokenizer.gives_types())
        if not forward_adapters.is_hugging_face(network):
            if words:
                raise InputError("Label words need a Hugging Face language model; leave them out.")
            return forward_adapters.ModuleAdapter(
                self.encoder.pad_to_fixed_length(), uses_types
            ), []
        config = text_config(network)
        config.use_cache, tokenizer.fixed_padding = False, None
        padding = getattr(config, "pad_token_id", None)
        if not (words and prompt):
            return ForwardAdapter(padding, uses_types), []
        adapter = forward_adapters.LabelWordAdapter(padding or 0, uses_types)
        return label_word_adapter(network, adapter, tokenizer, self.encoder, prompt, words)

    def _detect_output(
        self, network: nn.Module, adapter: ForwardAdapter
    ) -> tuple[ForwardAdapter, Task]:
        """Detect whether the network returns logits or probabilities, and if it is multi-label."""
        setup, types = self.setup, self.dummy_batch.types
        types_matter = adapter.uses_types and types is not None and (types > 0).any()
        if types_matter and not self.tokenizer.is_bare and self.tokenizer.gives_types() is None:
            warn(
                "The model is given token types, though its tokenizer gives them only when asked; "
                "to settle that, make the tokenizer with model_input_names, with or without "
                "token_type_ids."
            )
        problem = getattr(getattr(network, "config", None), "problem_type", None)
        if problem == "regression":
            raise InputError("The model predicts a number and not a class; use a classifier.")
        multi_label = setup.multi_label or self.source.multi_label
        if multi_label is None:
            multi_label = problem == "multi_label_classification"
        if not setup.label_words:
            example = unbatch(self.dummy_batch)[0]
            with model_errors(), restoring_state(network):
                output, classes = find_output(network, lambda: adapter.scores(network, example))
            if output is Output.SOFTMAX and setup.multi_label:
                raise InputError(
                    "The model ends in a softmax, so it is not multi-label; leave that out."
                )
            if output is not Output.LOGITS:
                multi_label = output is not Output.SOFTMAX and (multi_label or classes > 1)
            adapter = replace(adapter, output=output)
        return adapter, Task.MULTI_LABEL if multi_label else Task.SINGLE_LABEL


def encode_rows(predictor: NetworkPredictor, rows: Sequence[Row]) -> list[Encoded]:
    """Tokenize rows, and refuse one that has no tokens.

    Args:
        predictor: The model whose tokenizer to use.
        rows: The texts, with their row numbers for the error message.
    """
    encoded = predictor.encoder([row.parts for row in rows])
    for row, text in zip(rows, encoded, strict=True):
        if not len(text.tokens):
            raise InputError(f"The tokenizer makes no token of row {row.number}; remove that text.")
    return encoded


def _label_names(setup: Setup, network: nn.Module, classes: int) -> tuple[str, ...]:
    id2label = getattr(getattr(network, "config", None), "id2label", None) or {}
    names = setup.label_names or setup.label_words
    if names is None and len(id2label) == 1 and classes == 2:
        names = (f"not {id2label[0]}", id2label[0])
    return checked_labels(
        names or [id2label.get(index, index) for index in range(classes)], classes
    )


def _has_new_head(network: nn.Module) -> bool:
    """Guess whether the head is untrained. transformers initialises its bias to exactly 0."""
    linear = [module for module in network.modules() if isinstance(module, nn.Linear)]
    if not (isinstance(base_network(network), PreTrainedModel) and linear):
        return False
    weight, bias = linear[-1].weight, linear[-1].bias
    config: Any = network.config
    # A ranker with one logit and a pairwise loss keeps a bias of 0 in training.
    if bias is not None and (bias.any() or len(bias) > 1 or not config.architectures):
        return not bias.any()
    if is_peft_model(network) or weight.is_inference():
        return False
    # Otherwise it is new if the checkpoint was for another task, and no optimiser has updated it.
    saved_as = config.architectures or [type(network).__name__]
    return type(network).__name__ not in saved_as and weight._version <= 2
