"""The job `evaluate`: take the requested measures of each of its fits."""

import numpy as np

from workflow import import_name
from workflow.classifiers.loading import each_run, load_classifier
from workflow.concepts.runs import Run
from workflow.evaluation.fit import DecoderFailedError, Evaluation, Values
from workflow.evaluation.resampling import Estimates, save_estimates
from workflow.jobs.job import Job


def evaluate_runs(job: Job) -> None:
    classifier = load_classifier(job)
    estimates: Estimates = {}

    def evaluate(run: Run) -> Values:
        fit = Evaluation(job, classifier, run)
        values: Values = {}
        for function, options in job.settings["functions"][run.name].items():
            try:
                values |= import_name(function)(fit, **options)
            except DecoderFailedError as error:
                values["decoder_failed"] = str(error)
        arrays = [name for name, value in values.items() if type(value) is np.ndarray]
        found = estimates[run.name] = {name: values.pop(name) for name in arrays}
        return values | {name: row[0].item() for name, row in found.items() if np.isfinite(row[0])}

    each_run(job, evaluate)
    save_estimates(estimates, job.output.estimates)
