"""The leaderboard: concept methods ranked by their causal score."""
