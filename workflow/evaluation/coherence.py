"""The job `coherence`: score the keywords of a plot's runs against the training texts."""

from statistics import fmean

from causalconcept.measures.coherence import MEASURES, coherence
from causalconcept.text.words import plain_word
from workflow.data.splits import read_split
from workflow.jobs.job import Job
from workflow.jobs.records import read_record


def score_keywords(job: Job) -> None:
    texts = read_split(job.input.data, "train", job.settings["texts"])["text"]
    corpus = [[word for word in map(plain_word, text.split()) if word] for text in texts]
    described = {
        run: values
        for file in job.input.keywords
        for run, values in read_record(file)["values"].items()
    }
    topics = [
        (run, list(words))
        for run in job.settings["runs"]
        for words in described[run].get("keywords", {}).values()
    ]
    scores = coherence([words for _, words in topics], corpus, job.settings["seed"])
    for run in job.settings["runs"]:
        if own := [
            found for (of, _), found in zip(topics, scores, strict=True) if of == run and found
        ]:
            job.values[run] = {name: fmean(found[name] for found in own) for name in MEASURES}
