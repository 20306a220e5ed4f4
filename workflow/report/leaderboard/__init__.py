"""The leaderboard's tables and figure."""
