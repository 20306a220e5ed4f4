"""Tasks with known factors or planted flaws: their data, classifier and ground truth."""
