"""The model that `explain` works on: a `Predictor` whose network is also split into φ and ψ."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any

from torch import nn
from transformers import PreTrainedModel

from causalconcept.errors import InputError
from causalconcept.models import fingerprints
from causalconcept.models.devices import choose_device
from causalconcept.models.fingerprints import Identity
from causalconcept.models.forward_adapters import ForwardAdapter
from causalconcept.models.hooked import HookedModel
from causalconcept.models.hooks import default_layers, find_hook_point, is_inside_a_block
from causalconcept.models.ignored_positions import find_ignored
from causalconcept.models.legacy_prompts import LegacyPrompt
from causalconcept.models.network import NetworkPredictor
from causalconcept.models.precision import full_precision
from causalconcept.models.setup import Setup
from causalconcept.models.sources import Model, Source, open_source
from causalconcept.models.splitting import split_network
from causalconcept.models.wrappers import base_network, unwrap
from causalconcept.text.matching import Parts
from causalconcept.text.tokens import Encoded


class WrappedModel(NetworkPredictor):
    """A `NetworkPredictor` that also gives activations. `wrap_model` makes one.

    Attributes:
        model: The split copy of the network.
        above: The same network split at higher layers, for the concepts that are there.
        identity: The fingerprints that an explainer stores, to detect a changed model.
        misread: Whether the release that fitted a stored explainer ran this model incorrectly.
    """

    model: HookedModel

    def __init__(
        self, source: Source, setup: Setup, device: str, expected: Identity | None, lowest: bool
    ) -> None:
        original, stored = unwrap(source.network), expected and expected.behaviour
        tokenizer = source.user_tokenizer
        weights = fingerprints.checked_fingerprint(source, expected)
        behaviour = fingerprints.describe_setup(original, tokenizer, source.max_length(setup))
        if stored:
            fingerprints.check_setup(stored, behaviour, original)
        self._is_legacy = bool(expected and setup.prompt and "reading" not in (stored or {}))
        self._legacy: LegacyPrompt | None = None
        super().__init__(source, setup, device)
        network, batch, legacy = self.model.network, self.dummy_batch, self._legacy
        self._split(default_layers(network, lowest) if setup.layer is None else [setup.layer])
        self.above: dict[int, HookedModel] = {}
        if stored:
            fingerprints.check_outputs(stored, legacy.model(self.model) if legacy else self.model)
        behaviour |= fingerprints.describe_outputs(self.model, batch)
        differs = legacy and legacy.differs(self.encoder, self.model.adapter, self.label_tokens)
        self.misread = bool(expected and (self.refusal or differs))
        # Saving a misread explainer again must not make it look correctly fitted.
        self.identity = expected if expected and self.misread else Identity(weights, behaviour)

    def _choose_adapter(
        self, network: Any, reference: nn.Module
    ) -> tuple[ForwardAdapter, list[int]]:
        """A stored explainer must open even if today's rules refuse its prompt."""
        if self._is_legacy:
            self._legacy = LegacyPrompt.of(reference, self.encoder, self.setup.label_words)
        try:
            return super()._choose_adapter(network, reference)
        except InputError as error:
            if not (self._legacy and self._legacy.adapter):
                raise
            self.refusal = str(error)
            return self._legacy.adapter, []

    def check(self, texts: Sequence[Parts], encoded: list[Encoded]) -> None:
        super().check(texts, encoded)
        for model in self.above.values():
            self.parity.check(model, texts, encoded)

    def _split(self, layers: Iterable[int | str]) -> None:
        """Split the network at the first of `layers` where that works."""
        errors = []
        for layer in layers:
            try:
                self.model, self.setup = self.split_at(layer), replace(self.setup, layer=layer)
                return
            except InputError as error:
                errors.append(error)
        raise errors[0] if errors else InputError("The model has no numbered layers; name a layer.")

    def split_at(self, layer: int | str) -> HookedModel:
        """Split the network at a layer, sharing its weights.

        Args:
            layer: A block's number or a module's name.
        """
        network, batch = self.model.network, self.dummy_batch
        point = find_hook_point(network, layer)
        arguments = network, self.model.adapter, point, batch, self.task
        if isinstance(layer, str) and is_inside_a_block(network, point):
            # The residual stream bypasses a block's branches, which `keep_tokens` hides.
            split_network(*arguments)
        model = split_network(*arguments, keep_tokens=True).on(self.model.hardware)
        # In other networks, a large activation may well be an important word.
        if isinstance(base_network(network), PreTrainedModel) and not model.pooled:
            prompted, ending = self.setup.prompt is not None, len(self.encoder.ending)
            model.ignored = find_ignored(model.phi(batch), batch, prompted, ending)
        return model


@full_precision()
def wrap_model(
    model: Model,
    tokenizer: Any,
    setup: Setup,
    device: str | None,
    trust_remote_code: bool,
    expected: Identity | None = None,
    lowest: bool = False,
) -> WrappedModel:
    """Load or copy a user's model, and split it.

    Args:
        model: A hub id, a folder, a pipeline, a `CrossEncoder` or a torch module.
        tokenizer: Its tokenizer, or None for the one that comes with it.
        setup: The user's options.
        device: "cpu", "cuda" or "cuda:N", or None for a GPU if there is one.
        trust_remote_code: Whether the checkpoint may run its own code.
        expected: The identity that an explainer stored. Any other model is refused.
        lowest: Whether the default layer is the embeddings, and not a third of the way up.
    """
    device = choose_device(device)
    source = open_source(model, tokenizer, setup, trust_remote_code)
    # A stored explainer still opens with such a model, but explains no new text.
    if source.refusal and not expected:
        raise InputError(source.refusal)
    return WrappedModel(source, setup, device, expected, lowest)
