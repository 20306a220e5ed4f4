"""The leaderboard's text classifier."""

from typing import Any

from workflow.classifiers.bert import BertClassifier


class ShallowBert(BertClassifier):
    """The checkpoint's blocks up to `layer`, as every task and seed trains a classifier anew."""

    def options(self) -> dict[str, Any]:
        return super().options() | {"num_hidden_layers": self.settings["layer"]}
