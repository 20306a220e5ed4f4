"""The GB of a GPU that each kind of job asks for.

They are estimates for the paper's sizes in fp32: CUDA's own 0.7 GB, the weights, the stored
activations and one batch. A job for which one is too low is run again alone.
"""

from workflow.concepts.catalogue import Catalogue

# Enough for MiniLM or a GRU.
SMALL = 2
# Any model that is not listed is taken to be as large as BERT.
TRAINING = {"bert": 7, "t5": 20, "transformer": 8, "cnn": 8, "encoder": 3}
INFERENCE = {"bert": 3, "t5": 4, "transformer": SMALL, "cnn": 3, "encoder": SMALL}
# Below a classifier's own layer every token has an activation, and ψ is deep.
TOKEN_FIT = {"bert": 12}
TOKEN_EVALUATION = {"bert": 8}


def gb_for(catalogue: Catalogue, sizes: dict[str, int], model: str) -> int:
    return SMALL if catalogue.config.scale == "smoke" else sizes.get(model, sizes["bert"])


def gb_at_layer(
    catalogue: Catalogue, at_tokens: dict[str, int], dataset: str, model: str, layer: str
) -> int:
    pooled = layer == str(catalogue.classifier(dataset, model).layer)
    return gb_for(catalogue, INFERENCE if pooled else at_tokens, model)
