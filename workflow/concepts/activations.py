"""The job `activations`: run φ once over the training and test rows at one layer."""

from causalconcept.activations import collect
from causalconcept.writing.files import atomic
from workflow.classifiers.base import labels_of
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.data.splits import read_split
from workflow.jobs.job import Job


def store_activations(job: Job) -> None:
    layer, classifier = job.settings["layer"], load_classifier(job)
    model = frozen_split(job, classifier, layer["layer"])
    train = read_split(job.input.data, "train", layer["fit_rows"])
    test = read_split(job.input.data, "test", layer["test_rows"])
    with atomic(job.output.activations) as draft:
        collect(model, classifier.inputs(train), draft / "train")
        probabilities = collect(model, classifier.inputs(test), draft / "test").probabilities
    job.values[layer["name"]] = {
        "accuracy": model.head.task.accuracy(probabilities, labels_of(test)),
        "fit_rows": len(train),
        "test_rows": len(test),
    }
