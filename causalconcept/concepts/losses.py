"""The paper's four losses (Eq. 3 to 6). `bottleneck.Objective.loss` adds them up.

φ(x) is the activation, ψ the rest of the model, p_C the concept scores and g_θ the decoder.
"""

from typing import Literal

import torch
from torch import Tensor
from torch.nn.functional import mse_loss

from causalconcept.models.split import Hidden, Task

Masking = Literal["random", "max", "all"]


def reconstruction_loss(logits: Tensor, model_probabilities: Tensor, task: Task) -> Tensor:
    """Eq. 3, the reconstruction loss: L_rec = −Σ_b ψ(φ(x))_b log ψ(g_θ(p_C(x)))_b.

    Args:
        logits: The surrogate's logits, `[examples, classes]`.
        model_probabilities: The model's own probabilities, as soft labels.
        task: Selects categorical or binary cross-entropy.
    """
    return task.cross_entropy(logits, model_probabilities)


def regularizer_loss(
    unit: Tensor, cosines: Hidden, neighbours: int, nearness: float, separation: float
) -> Tensor:
    """Eq. 4, the regularizer, which pulls concepts toward the data and pushes them apart.

        L_reg = −λ₁ Σᵢ Σ_{x ∈ Rᵢ} cᵢ·φ(x) / (n N) + λ₂ Σ_{i ≠ j} cᵢ·cⱼ / (n (n − 1))

    The second term is signed, as in the paper, so two opposite concepts cancel two equal ones.

    Args:
        unit: The n concept vectors cᵢ, of unit length.
        cosines: Their cosines with each position's activation, and the padding mask.
        neighbours: N, the size of each concept's neighbourhood Rᵢ.
        nearness: λ₁.
        separation: λ₂.
    """
    unpadded = cosines.values.masked_fill(~cosines.mask[..., None], -1)
    closest = unpadded.flatten(0, 1).topk(neighbours, 0)
    pairs = max(1, len(unit) * (len(unit) - 1))
    overlap = (unit.sum(0).square().sum() - len(unit)) / pairs
    return separation * overlap - nearness * closest.values.mean()


def autoencoding_loss(decoded: Tensor, hidden: Hidden) -> Tensor:
    """Eq. 5, the auto-encoding loss: L_enc = ‖φ(x) − g_θ(p_C(x))‖² / d, without padding.

    Args:
        decoded: The decoder's output, `[examples, positions, d]`.
        hidden: The activations φ(x), and the padding mask.
    """
    if hidden.mask.shape[1] == 1:
        return mse_loss(decoded, hidden.values)
    errors = mse_loss(decoded, hidden.values, reduction="none").mean(-1)
    return (errors * hidden.mask).sum() / hidden.mask.sum()


def causal_loss(probabilities: Tensor, probabilities_without: Tensor) -> Tensor:
    """Eq. 6, the causal loss, which rewards concepts whose ablation changes the output.

        L_cau = −Σ_x Σ_{cᵢ ∈ S} |ψ(g_θ(p_C(x) | cᵢ = 0)) − ψ(g_θ(p_C(x)))|

    We take the mean over ablations and classes in place of the sum, so that it has the scale of
    ACE.

    Args:
        probabilities: The surrogate's output for each ablation's example, `[ablations, classes]`.
        probabilities_without: The same with the concept ablated.
    """
    return -(probabilities_without - probabilities).abs().mean()


def sample_ablations(
    scores: Tensor,
    mask: Tensor,
    n_ablatable: int,
    masking: Masking,
    probability: float,
    generator: torch.Generator,
) -> tuple[Tensor, Tensor]:
    """Choose the set S of Eq. 6 for each example.

    Args:
        scores: The concept scores, `[examples, positions, concepts]`.
        mask: False at padding.
        n_ablatable: Only this many concepts, from the first, can be chosen.
        masking: "random", "max" for each example's strongest concept, or "all".
        probability: The probability of each concept under random masking.
        generator: The source of randomness.

    Returns:
        The example index and the concept index of each ablation.
    """
    if masking == "max":
        strongest = (scores[..., :n_ablatable] * mask[..., None]).amax(1).argmax(1)
        return torch.arange(len(scores), device=scores.device), strongest
    # Sampled on the CPU, as `nonzero` on a GPU would force a synchronization.
    draws = torch.rand(len(scores), n_ablatable, generator=generator)
    pairs = (draws < (1.0 if masking == "all" else probability)).nonzero()
    pairs = pairs.to(scores.device, non_blocking=True)
    return pairs[:, 0], pairs[:, 1]
