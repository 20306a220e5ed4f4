"""The config of the data sets that classifiers are trained on."""

from typing import Annotated, Literal, Self

from pydantic import Field, model_validator

from workflow.config.classifiers import Classifier
from workflow.config.fields import Count, Labels, Probability, Section, Whole


class Rows(Section):
    """None means all."""

    train: Count | None = None
    validation: Whole = 0
    test: Count | None = None
    test_to_train: Whole = 0


class GeneratedRows(Rows):
    train: Count
    test: Count


class Dataset(Section):
    label: str | None = None
    rows: Rows = Rows()
    # Its fits get this share of their budget's `steps`, as a smaller set has shorter epochs.
    step_share: Annotated[float, Field(gt=0, le=1)] = 1
    # Changes to the classifiers, for this data set alone.
    models: dict[str, Classifier] = Field(default_factory=dict)


class KeptWords(Section):
    first: Count
    last: Count


class Texts(Dataset):
    """An entry of `datasets`."""

    source: Literal["hub", "file", "planted"]
    labels: Labels
    only_if_named: bool = False
    text_column: str | None = None
    label_column: str | None = None
    keep_words: KeptWords | None = None
    # From the hub
    hub_id: str | None = None
    revision: str | None = None
    subset: str | None = None
    test_split: str | None = "test"
    official_train_rows: Count | None = None
    # From files
    file: str | None = None
    test_file: str | None = None
    # Planted
    theme: Literal["reviews", "news"] | None = None
    p_cor: Probability | None = None

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        needed = {"hub": ["hub_id"], "file": ["file"], "planted": ["theme", "p_cor"]}
        self.require(*needed[self.source])
        if self.source == "planted" and None in (self.rows.train, self.rows.test):
            raise ValueError("is generated; give it a number for rows.train and rows.test")
        return self


class Shapes(Dataset):
    source: Literal["shapes"] = "shapes"
    p_cor: Probability | None = None  # set for each level of confounding
    size: Annotated[int, Field(ge=35)]
    margin: Whole
    rows: GeneratedRows


AnyDataset = Texts | Shapes
