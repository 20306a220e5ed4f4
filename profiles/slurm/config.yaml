# snakemake --profile profiles/slurm all --config scale=paper
# The sizes are estimates for the paper scale, and runtime is in minutes. Add your cluster's
# slurm_partition and slurm_account to default-resources if it needs them.
executor: slurm
jobs: 50
latency-wait: 60

default-resources:
  mem_mb: 4000
  runtime: 60

set-threads:
  train: 2
  activations: 2
  fit: 2
  evaluate: 2
  known_concepts: 2
  sequence_model: 2
  cpu_sequence_model: 2
  socrat_experiment: 2
  short_baseline: 2
  trial: 2
  leaderboard_task: 2
  leaderboard_search: 2
  leaderboard_score: 2
  leaderboard_audit: 2
  word_scores: 2
  readability_task: 2
  readability_score: 2
  shortcut_task: 2
  shortcut_score: 2
  shortcut_identity: 2

set-resources:
  coherence: {mem_mb: 8000, runtime: 240}
  intervals: {mem_mb: 8000, runtime: 60}
  train: {mem_mb: 16000, runtime: 1440, gpu: 1}
  activations: &model {mem_mb: 16000, runtime: 240, gpu: 1}
  fit: {mem_mb: 16000, runtime: 1440, gpu: 1}
  evaluate: *model
  known_concepts: *model
  sequence_model: &small {mem_mb: 8000, runtime: 240, gpu: 1}
  cpu_sequence_model: &cpu {mem_mb: 8000, runtime: 240}
  socrat_experiment: *small
  short_baseline: *small
  trial: *model
  leaderboard_task: *small
  leaderboard_search: *small
  leaderboard_score: *small
  leaderboard_audit: *small
  word_scores: *cpu
  readability_task: *small
  readability_score: *cpu
  shortcut_task: *small
  shortcut_score: *cpu
  shortcut_identity: *cpu
