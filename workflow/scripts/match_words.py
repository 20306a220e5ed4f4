"""Compare each method's CI with the marked words of one study."""

from typing import cast

import pandas as pd

from causalconcept.attribution.words import causal_importance
from causalconcept.measures.rationales import match_scores
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import TokenizedTexts
from workflow.data.studies import read_study
from workflow.job import running
from workflow.site import Site, Values, each_run


def match(site: Site) -> Values:
    concepts = site.concepts()
    texts = cast(TokenizedTexts, site.classifier.inputs(frame))
    rows = progress(range(len(rationales)), "word scores")
    scores = [causal_importance(site.model, concepts, texts, row).scores for row in rows]
    return match_scores(rationales, scores)


with running() as job:
    rationales = read_study(job.input.study)
    frame = pd.DataFrame({"text": [one.text for one in rationales]})
    each_run(job, match)
