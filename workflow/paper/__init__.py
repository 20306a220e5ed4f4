"""The paper's tables and plots, and the seeds, controls and budgets that test its claims."""
