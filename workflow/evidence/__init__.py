"""From the estimates of all seeds to intervals, and to a verdict on each claim."""
