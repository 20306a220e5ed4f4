"""Find the English words that decide a French word's gender."""

from workflow.job import running
from workflow.socrat.bench import Bench
from workflow.socrat.probing import gender

with running() as job:
    job.values = gender(Bench(job))
