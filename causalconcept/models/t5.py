"""T5 as a classifier, split at the decoder state that predicts the first output token."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor, nn
from transformers import T5ForConditionalGeneration

from causalconcept.models.split import Batch, Head, Hidden, PooledHead, SplitModel

SHORTLIST_TOKENS = 300
SHORTLIST_SAMPLE = 1024
_SCORES_AT_ONCE = 2**22


class LabelWordHead(PooledHead):
    """ψ for T5: a class for each label word, and a last class for the rest of the vocabulary."""

    labels: Tensor

    def __init__(self, weight: Tensor, labels: Sequence[int]) -> None:
        super().__init__()
        self.weight = weight
        self.register_buffer("labels", torch.tensor(labels, device=weight.device), False)

    def logits(self, hidden: Hidden) -> Tensor:
        # On a CPU, chunk the rows so that their vocabulary-wide logits stay in cache.
        rows = len(hidden.values) if hidden.values.is_cuda else _SCORES_AT_ONCE // len(self.weight)
        parts = hidden.values[:, 0].split(max(1, rows))
        return torch.cat([self.after_linear(part @ self.weight.T) for part in parts])

    @property
    def linear(self) -> tuple[Tensor, Tensor]:
        return self.weight, self.weight.new_zeros(len(self.weight))

    def after_linear(self, outputs: Tensor) -> Tensor:
        other = self._hide_labels(outputs).logsumexp(-1, keepdim=True)
        return torch.cat([outputs[:, self.labels], other], -1)

    def for_fitting(self, sample: Tensor) -> Head:
        """Keep only the label words and the likeliest other tokens, as 32,128 logits are slow."""
        tokens = nn.functional.linear(sample[:SHORTLIST_SAMPLE], self.weight)
        likelihood = self._hide_labels(tokens).softmax(-1).mean(0)
        count = min(SHORTLIST_TOKENS, len(likelihood) - len(self.labels))
        others = self._hide_labels(likelihood).topk(count).indices
        rows = self.weight.detach()[torch.cat([self.labels, others])]
        return LabelWordHead(rows, range(len(self.labels)))

    def _hide_labels(self, tokens: Tensor) -> Tensor:
        return tokens.index_fill(-1, self.labels, -torch.inf)


class SplitT5(SplitModel):
    """T5, split as in the paper.

    Args:
        network: The model. `attention_maps` needs it loaded with eager attention.
        label_tokens: The token id of each class.
    """

    relevance_rule = "attention_rollout"

    def __init__(self, network: T5ForConditionalGeneration, label_tokens: Sequence[int]) -> None:
        super().__init__()
        self.network = network
        self.head = LabelWordHead(network.lm_head.weight, label_tokens)

    def phi(self, batch: Batch) -> Hidden:
        state, _, _ = self._first_step(self.network.shared(batch.inputs), batch.mask)
        return Hidden.unpadded(state)

    def attention_maps(self, example: Batch) -> tuple[Tensor, list[Tensor], list[Tensor]]:
        """Return the decoder's first state, the encoder's attention maps and the cross-attention's.

        Args:
            example: A batch of one text.
        """
        embedded = self.network.shared(example.inputs).detach().requires_grad_()
        state, encoder, decoder = self._first_step(embedded, example.mask, maps=True)
        return state[0, 0], list(encoder.attentions), list(decoder.cross_attentions)

    def _first_step(
        self, embedded: Tensor, mask: Tensor, maps: bool = False
    ) -> tuple[Tensor, Any, Any]:
        config = self.network.config
        encoder = self.network.encoder(
            inputs_embeds=embedded, attention_mask=mask, output_attentions=maps
        )
        start = torch.full((len(mask), 1), config.decoder_start_token_id, device=mask.device)
        decoder = self.network.decoder(
            input_ids=start,
            encoder_hidden_states=encoder.last_hidden_state,
            encoder_attention_mask=mask,
            output_attentions=maps,
            use_cache=False,
        )
        # T5 scales the state before its tied head; Flan-T5 does not.
        scale = config.d_model**-0.5 if config.scale_decoder_outputs else 1.0
        return decoder.last_hidden_state * scale, encoder, decoder
