"""Sample the VAE around the config's sentences, as α grows."""

from dataclasses import asdict

from causalconcept.socrat.perturbations import spread
from causalconcept.socrat.vae import SentenceVae
from workflow.classifiers.loading import hardware_of
from workflow.jobs.job import running

SHOWN = 3

with running() as job:
    vae = SentenceVae.load(job.input.model, device=hardware_of(job).device)
    count, rows = job.settings["perturbations"], []
    for text in job.settings["texts"]:
        for alpha in job.settings["alphas"]:
            vae.alpha = alpha
            samples = vae(text, count, job.settings["seed"])
            strayed = asdict(spread(text, samples, count, "word"))
            rows.append({"text": text, "alpha": alpha, "samples": samples[:SHOWN], **strayed})
    job.values["rows"] = rows
