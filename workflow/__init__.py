"""The benchmark: its settings, data, classifiers, jobs and report."""
