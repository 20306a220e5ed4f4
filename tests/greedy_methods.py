"""Concept methods that run out of GPU memory."""

from dataclasses import dataclass

import psutil
import torch

from baselines.pca import Pca


@dataclass(frozen=True)
class Greedy(Pca):
    gb: int = 0

    def fit(self, *given):
        # A job holds one lock file for each GB.
        if sum("/gpu-0-" in file.path for file in psutil.Process().open_files()) < self.gb:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return super().fit(*given)
