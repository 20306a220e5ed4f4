"""The leaderboard: tasks with known factors, the causal score, its oracle and the search."""
