"""BERT with a classification head."""

from workflow.classifiers.hugging_face import HuggingFaceClassifier


class BertClassifier(HuggingFaceClassifier):
    network_class, model_type = "BertForSequenceClassification", "bert"
