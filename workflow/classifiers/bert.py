"""BERT with a classification head."""

from typing import Any

from transformers import BertForSequenceClassification

from causalconcept.models.bert import split_bert
from causalconcept.models.split import SplitModel
from workflow.classifiers.hugging_face import HuggingFaceClassifier


class BertClassifier(HuggingFaceClassifier):
    network_class = BertForSequenceClassification

    def options(self) -> dict[str, Any]:
        return {"id2label": dict(enumerate(self.dataset["labels"]))}

    def split(self, layer: int) -> SplitModel:
        return split_bert(self.network, layer)
