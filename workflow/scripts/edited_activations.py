"""Run φ over the edited texts of the test rows."""

from causalconcept.activations import collect
from causalconcept.writing.files import atomic
from workflow.classifiers.loading import frozen_split, load_classifier
from workflow.data.splits import read_split
from workflow.jobs.job import running

with running() as job, atomic(job.output.activations) as draft:
    layer, classifier = job.settings["layer"], load_classifier(job)
    test = read_split(job.input.data, "test", layer["test_rows"])
    inputs = classifier.inputs(test.assign(text=test["edited"]))
    collect(frozen_split(job, classifier, layer["layer"]), inputs, draft)
