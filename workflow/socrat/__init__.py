"""The stage `socrat`: its data, black boxes and experiments. docs/socrat.md describes it."""
