"""Any Hugging Face sequence classifier, from a checkpoint or with random weights."""

from pathlib import Path
from typing import Any

import pandas as pd
import torch
import transformers
from tokenizers import Tokenizer

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.models.forward_adapters import set_padding
from causalconcept.models.pretrained import explained, fast_backend, load_tokenizer, max_positions
from causalconcept.models.split import SplitModel
from causalconcept.models.splitting import split_classifier
from causalconcept.text.tokens import TextEncoder, TokenizedTexts
from workflow.classifiers.base import Classifier
from workflow.classifiers.vocabulary import SPECIAL_IDS, build_tokenizer

MAX_LENGTH, VOCABULARY = 512, 30_000


class HuggingFaceClassifier(Classifier):
    """Starts from `checkpoint`, a hub id or folder, at an optional `revision`.

    Without one, `architecture` holds a `model_type` and any entries of that family's config, and
    the tokens are the `vocabulary` commonest words. `prefix` goes before each text, and both are
    cut to `max_length` tokens, or to as many as the network can read.
    """

    network_class = "AutoModelForSequenceClassification"
    model_type: str | None = None

    def options(self) -> dict[str, Any]:
        """Entries for the network's config."""
        return {"id2label": dict(enumerate(self.dataset["labels"]))}

    def create(self, train: pd.DataFrame) -> None:
        if checkpoint := self.settings.get("checkpoint"):
            self._download(str(checkpoint), self.settings.get("revision"))
            return
        required = [self.settings.get("prefix") or "", *self.dataset["labels"]]
        size = self.settings.get("vocabulary") or VOCABULARY
        self.tokenizer = build_tokenizer(train["text"], size, required)
        self.network = self._random_network(dict(self.settings.get("architecture") or {}))

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))
        self.network.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.network = self._loader().from_pretrained(folder, **self.options())

    def split(self, layer: int | str) -> SplitModel:
        return split_classifier(self.network, layer, self._encoder().dummy_batch())

    def inputs(self, frame: pd.DataFrame) -> TokenizedTexts:
        return TokenizedTexts(frame["text"].tolist(), self._encoder())

    def _encoder(self) -> TextEncoder:
        length, prefix = self.settings.get("max_length") or MAX_LENGTH, self.settings.get("prefix")
        length = min(length, max_positions(self.network) or length)
        return TextEncoder(self.tokenizer, length, f"{prefix or ''}{{text}}", as_corpus=True)

    def _loader(self) -> Any:
        return getattr(transformers, self.network_class)

    def _random_network(self, architecture: dict[str, Any]) -> Any:
        family = architecture.pop("model_type", None) or self.model_type
        if family is None or family not in transformers.CONFIG_MAPPING:
            raise InputError(
                f"There is no model_type {family!r}; give a checkpoint, or an architecture with "
                "a model_type such as roberta."
            )
        config_class = transformers.CONFIG_MAPPING[family]
        if unknown := [key for key in architecture if not hasattr(config_class(), key)]:
            raise InputError(f"The config of {family} has no key '{unknown[0]}'; correct it.")
        entries = {"vocab_size": self.tokenizer.get_vocab_size(), **SPECIAL_IDS, **self.options()}
        build = getattr(self._loader(), "from_config", self._loader())
        try:
            return build(config_class(**entries | architecture))
        except Exception as error:  # the config's checks and the layers raise many kinds
            if is_out_of_memory(error):
                raise
            raise InputError(
                f"No {family} classifier can be made ({first_line(error)}); correct its "
                "architecture."
            ) from error

    def _download(self, checkpoint: str, revision: str | None) -> None:
        tokenizer = load_tokenizer(checkpoint, False, revision)
        options = {"revision": revision, "dtype": torch.float32, **self.options()}
        with explained(checkpoint, "model", revision):
            # A head with another number of labels is drawn anew.
            self.network = self._loader().from_pretrained(
                checkpoint, ignore_mismatched_sizes=True, **options
            )
        self.tokenizer = fast_backend(tokenizer)
        # Only this tokenizer knows which token is spare, so the padding is settled now and saved.
        set_padding(self.network.config, tokenizer, self._encoder().dummy_batch())


class TruncatedClassifier(HuggingFaceClassifier):
    """Keeps only the checkpoint's first `layer` blocks, which makes fine-tuning cheap."""

    def options(self) -> dict[str, Any]:
        return super().options() | {"num_hidden_layers": self.settings["layer"]}
