"""Choose Table 4's reviews."""

from workflow.data.studies import write_study
from workflow.data.yelp_hat import choose_reviews
from workflow.jobs.job import running

with running() as job:
    reviews = choose_reviews(job.input.marks, job.settings["texts"], job.settings["max_words"])
    job.values = write_study(reviews, job.output.study)
