"""Score each concept method's CI on the shortest of the marked reviews."""

from typing import cast

import pandas as pd

from causalconcept.attribution.words import causal_importance
from causalconcept.runtime.progress import progress
from causalconcept.text.tokens import TokenizedTexts
from workflow.job import running
from workflow.site import Site, Values, each_run
from workflow.socrat.short_reviews import precisions, shortest


def match(site: Site) -> Values:
    concepts = site.concepts()
    frame = pd.DataFrame({"text": [one.text for one in reviews]})
    texts = cast(TokenizedTexts, site.classifier.inputs(frame))
    rows = progress(range(len(reviews)), "word scores")
    scores = [causal_importance(site.model, concepts, texts, row).scores for row in rows]
    return precisions(reviews, scores)


with running() as job:
    reviews = shortest(job.input.study, job.settings["texts"])
    each_run(job, match)
