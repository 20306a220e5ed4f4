"""The leaderboard's text classifier."""

from workflow.classifiers.bert import BertClassifier
from workflow.classifiers.hugging_face import TruncatedClassifier


class ShallowBert(TruncatedClassifier, BertClassifier):
    """BERT's blocks up to `layer`, as every task and seed trains a classifier anew."""
