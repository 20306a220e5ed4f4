"""The config of SOCRAT's experiments. docs/benchmark.md describes its keys."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workflow.config.fields import (
    Count,
    Positive,
    Resamples,
    Section,
    Some,
    Sweep,
    TwoOrMore,
    Untyped,
    Whole,
)
from workflow.config.schema import Config

Word = Annotated[str, Field(pattern="^[A-Za-z]+$")]


class Bias(Section):
    word: Word
    sentences: Count


class Gender(Section):
    nouns: Some[Word]
    adjectives: Some[Word]


class Words(Section):
    texts: Count
    queries: TwoOrMore


class Examples(Section):
    word: Some[Word]
    translation: Some[str]
    dialogue: Some[str]
    bias: Some[str]
    vae: Some[str]


class Sequences(Section):
    label: str
    file: str
    urls: Some[str]
    generated: Count | None = None
    min_tokens: Count
    max_tokens: Count
    rows: dict[Literal["train", "validation", "test"], Whole | None]


class Gru(Section):
    label: str
    width: Annotated[int, Field(ge=4, multiple_of=4)]
    vocabulary: Count
    steps: Count


class Vae(Gru):
    word_dropout: Annotated[float, Field(ge=0, lt=1)] = 0


class Recurrent(Gru):
    batch_size: Count
    learning_rate: Positive


class Pretrained(Section):
    label: str
    checkpoint: str | None
    revision: str | None
    prefix: str | None = None
    max_new_tokens: Count | None = None
    attention_layer: Count | None = None
    # For a tiny model from scratch, in place of the checkpoint
    architecture: dict[str, Untyped] | None = None
    steps: Count | None = None
    batch_size: Count | None = None
    learning_rate: Positive | None = None

    @model_validator(mode="after")
    def _check_training(self) -> Self:
        if not self.checkpoint:
            self.require("architecture", "steps", "batch_size", "learning_rate")
        return self


class SequenceData(Section):
    nettalk: Sequences
    tatoeba: Sequences
    hansards: Sequences
    dailydialog: Sequences

    def __getitem__(self, name: str) -> Sequences:
        return getattr(self, name)


class SequenceModels(Section):
    speller: Recurrent
    translator: Recurrent
    biased_translator: Recurrent
    dialogue: Recurrent
    vae: Vae
    t5_translator: Pretrained
    masked_lm: Pretrained

    def __getitem__(self, name: str) -> Gru | Pretrained:
        return getattr(self, name)


class Socrat(Section):
    perturbations: Count
    counts: Sweep[Count]
    repetitions: Count
    resamples: Resamples
    node_limit: Whole
    alphas: Some[Positive]
    bias: Bias
    gender: Gender
    words: Words
    examples: Examples
    data: SequenceData
    models: SequenceModels


class SocratConfig(Config):
    socrat: Socrat
