"""Take the measures that the experiments ask for, of each of the job's fits."""

from pkgutil import resolve_name

import numpy as np

from workflow.classifiers.loading import each_run, load_classifier
from workflow.evaluation.fit import DecoderFailedError, Evaluation, Values
from workflow.evaluation.resampling import Estimates, save_estimates
from workflow.experiments.runs import Run
from workflow.jobs.job import running

estimates: Estimates = {}


def evaluate(run: Run) -> Values:
    fit = Evaluation(job, classifier, run)
    values: Values = {}
    for function, options in job.settings["functions"][run.name].items():
        try:
            values |= resolve_name(function)(fit, **options)
        except DecoderFailedError as error:
            values["decoder_failed"] = str(error)
    found = {name: values.pop(name) for name in list(values) if type(values[name]) is np.ndarray}
    estimates[run.name] = found
    return values | {name: row[0].item() for name, row in found.items() if np.isfinite(row[0])}


with running() as job:
    classifier = load_classifier(job)
    each_run(job, evaluate)
    save_estimates(estimates, job.output.estimates)
