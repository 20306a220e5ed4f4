"""T5, trained to answer with a label word."""

from typing import Any

from transformers import T5ForConditionalGeneration

from causalconcept.errors import InputError
from causalconcept.models.split import SplitModel
from causalconcept.models.t5 import SplitT5, first_tokens
from workflow.classifiers.hugging_face import HuggingFaceClassifier


class T5Classifier(HuggingFaceClassifier):
    network_class = T5ForConditionalGeneration

    def options(self) -> dict[str, Any]:
        return {"attn_implementation": "eager", "decoder_start_token_id": 0}

    def split(self, layer: int) -> SplitModel:
        depth = self.network.config.num_decoder_layers
        if layer != depth:
            raise InputError(f"T5 splits after its last decoder layer; set layer to {depth}.")
        return SplitT5(self.network, first_tokens(self.tokenizer, self.dataset["labels"]))
