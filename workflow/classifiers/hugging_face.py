"""What BERT and T5 share: a pretrained checkpoint, or a small copy with random weights."""

from abc import abstractmethod
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from tokenizers import Tokenizer

from causalconcept.errors import InputError
from causalconcept.models.texts import TokenizedTexts
from workflow.classifiers.base import Classifier
from workflow.classifiers.vocabulary import build_tokenizer


class HuggingFaceClassifier(Classifier):
    network_class: Any

    @abstractmethod
    def options(self) -> dict[str, Any]:
        """Entries for the network's config."""

    def create(self, train: pd.DataFrame) -> None:
        if checkpoint := self.settings.get("checkpoint"):
            self._download(checkpoint, self.settings["revision"])
            return
        required = [self.settings.get("prefix", ""), *self.dataset["labels"]]
        self.tokenizer = build_tokenizer(train["text"], self.settings["vocabulary"], required)
        config = self.network_class.config_class(
            vocab_size=self.tokenizer.get_vocab_size(),
            **self.options(),
            **self.settings["architecture"],
        )
        self.network = self.network_class(config)

    def save(self, folder: Path) -> None:
        self.tokenizer.save(str(folder / "tokenizer.json"))
        self.network.save_pretrained(folder)

    def load(self, folder: Path) -> None:
        self.tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
        self.network = self.network_class.from_pretrained(folder, **self.options())

    def inputs(self, frame: pd.DataFrame) -> TokenizedTexts:
        return TokenizedTexts(
            frame["text"].tolist(),
            self.tokenizer,
            self.settings["max_length"],
            self.settings.get("prefix", ""),
        )

    def _download(self, checkpoint: str, revision: str) -> None:
        # Importing the Auto classes takes seconds that no other job should pay.
        from transformers import AutoTokenizer

        try:
            tokenizer = AutoTokenizer.from_pretrained(checkpoint, revision=revision)
            self.network = self.network_class.from_pretrained(
                checkpoint, revision=revision, dtype=torch.float32, **self.options()
            )
        except OSError as error:
            raise InputError(
                f"The checkpoint {checkpoint} could not be loaded at revision {revision}; check "
                "its name and the connection to the Hugging Face hub."
            ) from error
        self.tokenizer = tokenizer.backend_tokenizer
