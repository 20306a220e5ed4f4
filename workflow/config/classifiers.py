"""The config of a classifier."""

from typing import Annotated, Literal, Self

from pydantic import ConfigDict, Field, model_validator

from workflow.config.fields import Count, Positive, Probability, Section, Some, Untyped
from workflow.config.messages import suggest
from workflow.config.methods import Options

HUGGING_FACE = "workflow.classifiers.hugging_face.HuggingFaceClassifier"


class Schedule(Section):
    epochs: Positive = 1
    steps: Count | None = None
    batch_size: Count = 16
    learning_rate: Positive = 5e-5
    warmup: Probability = 0.1
    epoch_decay: Annotated[float, Field(gt=0, le=1)] | None = None


class Architecture(Section):
    """Of a model from scratch. Beside `model_type`, any key of that family's config may stand."""

    model_config = ConfigDict(extra="allow")
    __pydantic_extra__: dict[str, Untyped] = Field(init=False)

    model_type: str | None = None
    # The Transformer
    width: Count | None = None
    depth: Count | None = None
    heads: Count | None = None
    dropout: Probability | None = None
    # The CNN
    channels: Count | None = None
    pools: Some[Count] | None = None
    padding: Annotated[int, Field(ge=0, le=2)] | None = None
    hidden: Count | None = None
    # BERT
    hidden_size: Count | None = None
    num_hidden_layers: Count | None = None
    num_attention_heads: Count | None = None
    intermediate_size: Count | None = None
    initializer_range: Positive | None = None
    # T5
    d_model: Count | None = None
    d_kv: Count | None = None
    d_ff: Count | None = None
    num_layers: Count | None = None
    num_heads: Count | None = None

    @model_validator(mode="after")
    def _check_keys(self) -> Self:
        for key in () if self.model_type else self.model_extra or ():
            raise ValueError(f"has no key '{key}'; {suggest(key, type(self).model_fields)}")
        return self


class Classifier(Section):
    label: str | None = None
    only_if_named: bool = False
    class_path: str = Field(default=HUGGING_FACE, alias="class")
    layer: Count | Literal["last"] = "last"
    checkpoint: str | None = None
    revision: str | None = None
    prefix: str | None = None
    max_length: Annotated[int, Field(ge=8)] = 512
    vocabulary: Annotated[int, Field(ge=16)] = 30_000
    architecture: Architecture | None = None
    train_rows: Count | None = None
    schedule: Schedule = Schedule()
    fallback_learning_rate: Positive | None = None
    # Its fits get this share of their budget's `learning_rate`.
    rate_share: Positive = 1
    method_options: dict[str, Options] = Field(default_factory=dict)
