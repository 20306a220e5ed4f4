"""Concept methods that run out of GPU memory."""

import sys
from dataclasses import dataclass

import torch

from baselines.pca import Pca


@dataclass(frozen=True)
class Greedy(Pca):
    gb: int = 0

    def fit(self, *given):
        if sys.modules["__main__"].snakemake.resources["real_gpu_gb"] < self.gb:
            raise torch.OutOfMemoryError("CUDA out of memory.")
        return super().fit(*given)
