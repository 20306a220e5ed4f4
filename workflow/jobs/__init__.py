"""Running jobs: starting up, sharing the machine, forking, logs, records and recovery."""
