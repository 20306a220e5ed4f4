"""Topic coherence of concepts' keywords (Röder et al., 2015), as in the paper's Appendix F."""

from collections.abc import Sequence

from gensim.corpora import Dictionary
from gensim.models import CoherenceModel, Word2Vec

MEASURES = ("c_uci", "c_npmi", "c_v", "c_w2v")
TOP_WORDS = 10


def coherence(
    topics: Sequence[Sequence[str]], corpus: Sequence[Sequence[str]], seed: int
) -> list[dict[str, float] | None]:
    """Score each topic's first ten in-vocabulary words by the four coherence `MEASURES`.

    The word2vec vectors are trained on the corpus, by skip-gram, which needs less text than CBOW,
    and with one worker, for reproducibility.

    Args:
        topics: Each concept's keywords, best first.
        corpus: The reference texts, as lists of words.
        seed: Seeds word2vec.

    Returns:
        For each topic its scores by name, or None if under two of its words are in the corpus.
    """
    dictionary = Dictionary(corpus)
    known = [
        [word for word in topic if word in dictionary.token2id][:TOP_WORDS] for topic in topics
    ]
    scored = [words for words in known if len(words) > 1]
    if not scored:
        return [None] * len(topics)
    vectors = Word2Vec(corpus, sg=1, min_count=1, workers=1, seed=seed).wv
    columns = [
        CoherenceModel(
            topics=scored,
            texts=corpus,
            dictionary=dictionary,
            keyed_vectors=vectors,
            coherence=measure,
            processes=1,
        ).get_coherence_per_topic()
        for measure in MEASURES
    ]
    rows = (dict(zip(MEASURES, map(float, row), strict=True)) for row in zip(*columns, strict=True))
    return [next(rows) if len(words) > 1 else None for words in known]
