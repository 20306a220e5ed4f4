"""Run φ once over the training and test rows of each of the job's layers."""

from causalconcept.activations import collect
from causalconcept.writing.files import atomic
from workflow.classifiers.base import labels_of
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.data.splits import read_split
from workflow.jobs.job import running

with running() as job, atomic(job.output.activations) as draft:
    classifier = load_classifier(job)
    for layer in job.settings["layers"]:
        model, folder = frozen_split(job, classifier, layer["layer"]), draft / str(layer["layer"])
        train = read_split(job.input.data, "train", layer["fit_rows"])
        test = read_split(job.input.data, "test", layer["test_rows"])
        collect(model, classifier.inputs(train), folder / "train")
        probabilities = collect(model, classifier.inputs(test), folder / "test").probabilities
        job.values[layer["name"]] = {
            "accuracy": model.head.task.accuracy(probabilities, labels_of(test)),
            "fit_rows": len(train),
            "test_rows": len(test),
        }
