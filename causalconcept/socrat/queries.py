"""Querying a black box, with batching, caching and a query budget."""

from collections.abc import Callable, Iterable, Mapping, MutableMapping, Sequence

from causalconcept.errors import InputError, first_line, is_out_of_memory
from causalconcept.runtime.progress import progress

BlackBox = Callable[[list[str]], Sequence[str]]
Answers = MutableMapping[str, str]
_SHOWN_CHARACTERS = 200


class BlackBoxError(InputError):
    """The black box failed, or did not answer each text with a text.

    Args:
        message: What went wrong.
        text: The query that it failed on.
        answers: All that it answered before, to pass to `explain` again.
    """

    def __init__(self, message: str, text: str = "", answers: Answers | None = None) -> None:
        super().__init__(message)
        self.text, self.answers = text, dict(answers or {})


class Queries:
    """A black box behind a cache and a budget.

    Args:
        box: A function from a list of texts to a list of answers.
        answers: The cache, by query. It is updated in place.
        budget: The most texts to send.
        batch_size: Texts per call.
    """

    def __init__(self, box: BlackBox, answers: Answers, budget: int, batch_size: int) -> None:
        self.box, self.answers, self.budget, self.batch_size = box, answers, budget, batch_size
        self.sent = 0

    def ask(self, texts: Sequence[str]) -> None:
        """Cache the answers to `texts`, in order, until the budget is spent."""
        new = [text for text in dict.fromkeys(texts) if text not in self.answers]
        new = new[: self.budget - self.sent]
        for start in progress(range(0, len(new), self.batch_size), "asking the model"):
            if batch := new[start : start + self.batch_size][: self.budget - self.sent]:
                self._ask(batch)

    def repeats(self, text: str) -> bool:
        """Query `text` again, and return whether the answer is the same. The first is kept."""
        first = self.answers[text]
        try:
            self._ask([text])
            return self.answers[text] == first
        finally:
            self.answers[text] = first

    def _ask(self, batch: list[str]) -> None:
        self.sent += len(batch)
        outputs: list[object] = []
        try:
            found = self.box(list(batch))
            listed = isinstance(found, Iterable) and not isinstance(found, str | bytes | Mapping)
            outputs.extend(found if listed else ())
        except Exception as error:  # a user's function may raise anything
            # A generator may have yielded some answers before it failed.
            self._keep(batch[:-1], outputs)
            batch = [text for text in batch if text not in self.answers] or batch
            if not 1 < len(batch) <= self.budget - self.sent:
                if is_out_of_memory(error):
                    raise
                raise self._failure(batch, f"failed ({first_line(error)})") from error
            # Retrying one text at a time isolates the bad input, and survives a transient error.
            for text in batch:
                self._ask([text])
            return
        if not listed or len(outputs) != len(batch):
            given = f"{len(outputs)} answers" if listed else f"a {type(found).__name__}"
            raise self._failure(batch, f"gave {given} and not a list with a text for each input")
        self._keep(batch, outputs)
        for text, output in zip(batch, outputs, strict=True):
            if not isinstance(output, str):
                raise self._failure([text], f"gave a {type(output).__name__} and not a text")

    def _keep(self, batch: list[str], outputs: list[object]) -> None:
        pairs = zip(batch, outputs, strict=False)
        self.answers.update((text, output) for text, output in pairs if isinstance(output, str))

    def _failure(self, batch: list[str], what: str) -> BlackBoxError:
        shown = (
            batch[0] if len(batch[0]) <= _SHOWN_CHARACTERS else f"…{batch[0][-_SHOWN_CHARACTERS:]}"
        )
        where = f"{shown!r}" if len(batch) == 1 else f"the batch that starts with {shown!r}"
        message = f"The model {what} on {where}; its {len(self.answers)} answers so far are kept."
        return BlackBoxError(message, batch[0], self.answers)
