"""T5, trained to answer with a label word."""

from typing import Any

from causalconcept.errors import InputError
from causalconcept.models.label_words import label_tokens
from causalconcept.models.split import SplitModel
from causalconcept.models.t5 import SplitT5
from workflow.classifiers.base import check_last_layer
from workflow.classifiers.hugging_face import HuggingFaceClassifier


class T5Classifier(HuggingFaceClassifier):
    network_class, model_type = "T5ForConditionalGeneration", "t5"

    def options(self) -> dict[str, Any]:
        return {"attn_implementation": "eager", "decoder_start_token_id": 0}

    def split(self, layer: int | str) -> SplitModel:
        check_last_layer("T5's decoder", layer, self.network.config.num_decoder_layers)
        shared, tokens = label_tokens(self.tokenizer, self.dataset["labels"], None)
        if shared:
            raise InputError("All the labels start with the same token; choose other words for T5.")
        return SplitT5(self.network, tokens)
