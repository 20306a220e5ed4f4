# Snakemake loads this without a flag. The caps on cores, memory and GPUs depend on the machine,
# so workflow/startup.py sets them.
rerun-incomplete: true
scheduler: greedy
quiet: [rules, host]
# Jobs fork from one process with the libraries loaded (workflow/jobs/fork_server.py), which this shares.
force-use-threads: true
