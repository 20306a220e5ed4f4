"""Run φ once over a site's training and test rows."""

from causalconcept.activations import collect
from causalconcept.files import atomic
from workflow.classifiers.base import labels_of
from workflow.classifiers.loading import load_split
from workflow.data.splits import read_split
from workflow.job import running

with running() as job, atomic(job.output.activations) as draft:
    site = job.settings["site"]
    classifier, model = load_split(job, site["layer"])
    train, test = (read_split(job.input.data, one, site["rows"][one]) for one in ("train", "test"))
    collect(model, classifier.inputs(train), draft / "train")
    probabilities = collect(model, classifier.inputs(test), draft / "test").probabilities
    job.values = {
        "accuracy": model.head.task.accuracy(probabilities, labels_of(test)),
        "fit_rows": len(train),
        "test_rows": len(test),
    }
