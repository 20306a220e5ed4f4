"""Find the English words that decide a French word's gender."""

from workflow.jobs.job import running
from workflow.socrat.black_box import BlackBox
from workflow.socrat.probing import gender

with running() as job:
    job.values = gender(BlackBox(job))
