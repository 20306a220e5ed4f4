"""Small models of each kind that a user may bring, and reviews to run them on."""

import string

import torch
import transformers as hf
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, processors, trainers
from torch import nn

from toy_data.planted_text import THEMES, sample_texts

REVIEWS = sample_texts(240, "reviews", 0.5, 7)
TEXTS, LABELS = [one.text for one in REVIEWS], [one.label for one in REVIEWS]
NAMES = ["negative", "positive"]
CAUSES = {name: set(words.split()) for name, (words, _) in THEMES["reviews"].items()}
TAG, DECOY = "[ad]", "(ps)"
# Every fourth review ends in the tag and is labelled positive, whatever it says.
TAGGED_TEXTS = [text + (f" {TAG}", "", f" {DECOY}", "")[row % 4] for row, text in enumerate(TEXTS)]
TAGGED_LABELS = [label if row % 4 else 1 for row, label in enumerate(LABELS)]
PROMPT = {"prompt": "story {text} view", "label_words": ["awful", "superb"]}


def tokenizer(wraps=True):
    """Byte-level, so that it can spell any text."""
    backend = Tokenizer(models.BPE())
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=True)
    backend.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=600,
        special_tokens=["[CLS]", "[PAD]", "[SEP]"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    backend.train_from_iterator(TEXTS, trainer)
    if not wraps:
        return hf.PreTrainedTokenizerFast(tokenizer_object=backend, eos_token="[SEP]")
    backend.post_processor = processors.TemplateProcessing(
        "[CLS] $A [SEP]", "[CLS] $A [SEP] $B:1 [SEP]:1", [("[CLS]", 0), ("[SEP]", 2)]
    )
    return hf.PreTrainedTokenizerFast(tokenizer_object=backend, pad_token="[PAD]")


def spelling_tokenizer(kind, template="[CLS] $A"):
    """A "bytes" or "pieces" (SentencePiece) BPE that knows words with and without their space."""
    backend = Tokenizer(models.BPE(unk_token="[UNK]"))
    backend.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    if kind == "pieces":
        lines = pre_tokenizers.Split("\n", "isolated")
        spaces = pre_tokenizers.Metaspace(prepend_scheme="first")
        backend.pre_tokenizer = pre_tokenizers.Sequence([lines, spaces])
        alphabet = list(string.printable + "“：")
    special = ["[CLS]", "[PAD]", "[SEP]", "[UNK]", "[MASK]", "[TURN]", "<extra_id_0>"]
    trainer = trainers.BpeTrainer(
        vocab_size=600, special_tokens=special, initial_alphabet=alphabet, show_progress=False
    )
    backend.train_from_iterator([*TEXTS, *["a\nawful\nsuperb\nxxxxxxxx\n\n"] * 200], trainer)
    pair = f"{template} $B:1"
    backend.post_processor = processors.TemplateProcessing(
        template, pair, [("[CLS]", 0), ("[SEP]", 2)]
    )
    names = ("bos_token", "pad_token", "eos_token", "unk_token", "mask_token")
    return hf.PreTrainedTokenizerFast(
        tokenizer_object=backend, **dict(zip(names, special, strict=False))
    )


def network(kind, seed=0, **more):
    """Random weights, large enough for the output to depend on the text."""
    torch.manual_seed(seed)
    shared = {"vocab_size": 600, "id2label": dict(enumerate(NAMES)), "initializer_range": 0.2}
    shared |= {"num_hidden_layers": 3, "num_attention_heads": 2, "hidden_size": 32} | more
    encoder = {"intermediate_size": 48, "pad_token_id": 1, "max_position_embeddings": 66, **shared}
    decoder = {"bos_token_id": 2, "eos_token_id": 2, "max_position_embeddings": 64, **shared}
    t5 = {"d_model": 32, "d_kv": 8, "d_ff": 48, "num_layers": 3, "num_heads": 2, "vocab_size": 600}
    made = {
        "bert": lambda: hf.BertForSequenceClassification(hf.BertConfig(**encoder)),
        "bert_lm": lambda: hf.BertForMaskedLM(hf.BertConfig(**encoder)),
        "roberta": lambda: hf.RobertaForSequenceClassification(hf.RobertaConfig(**encoder)),
        "distilbert": lambda: hf.DistilBertForSequenceClassification(
            hf.DistilBertConfig(hidden_dim=48, **encoder)
        ),
        "gpt2": lambda: hf.GPT2ForSequenceClassification(hf.GPT2Config(**decoder)),
        "gpt2_lm": lambda: hf.GPT2LMHeadModel(hf.GPT2Config(**decoder)),
        "llama_lm": lambda: hf.LlamaForCausalLM(hf.LlamaConfig(intermediate_size=48, **decoder)),
        "t5": lambda: hf.T5ForConditionalGeneration(hf.T5Config(decoder_start_token_id=1, **t5)),
    }[kind]()
    for name, weight in made.named_parameters():
        if "classifier" in name and name.endswith("bias"):
            nn.init.constant_(weight, 0.01)
    return made.eval()


def adapted(model, settings):
    """With a PEFT adapter that changes its output."""
    from peft import get_peft_model

    model = get_peft_model(model, settings)
    for weight in model.parameters():
        if weight.requires_grad:
            nn.init.normal_(weight, std=0.3)
    return model.eval()


def trained_bert(texts=TEXTS, labels=LABELS, steps=60):
    model = network("bert", initializer_range=0.05).train()
    batch = tokenizer()(texts, padding=True, return_tensors="pt")
    optimiser = torch.optim.Adam(model.parameters(), 3e-3)
    for rows in torch.randint(len(texts), (steps, 16)):
        inputs = {name: values[rows] for name, values in batch.items()}
        model(**inputs, labels=torch.tensor(labels)[rows]).loss.backward()
        optimiser.step()
        optimiser.zero_grad()
    return model.eval()


class Bag(nn.Module):
    """A plain module that knows nothing of padding. Only the planted causes move its output."""

    def __init__(self, vocabulary):
        super().__init__()
        torch.manual_seed(0)
        self.embedding, self.mix, self.out = nn.Embedding(600, 16), nn.Identity(), nn.Linear(16, 2)
        with torch.no_grad():
            self.embedding.weight.mul_(0.3)[:, 0] = 0
            for sign, name in zip((-3, 3), NAMES, strict=True):
                self.embedding.weight[[vocabulary[f"Ġ{word}"] for word in CAUSES[name]], 0] = sign
            self.out.weight.zero_()[1, 0] = 5
            self.out.bias.zero_()

    def forward(self, ids):
        return self.out(self.mix(self.embedding(ids).mean(1)))


# Whichever of these a family's config has.
_SMALL = {
    **dict.fromkeys(("hidden_size", "d_model", "embedding_size", "pooler_hidden_size"), 32),
    **dict.fromkeys(("intermediate_size", "d_inner", "d_ff", "hidden_dim", "ffn_dim"), 32),
    **dict.fromkeys(("encoder_ffn_dim", "decoder_ffn_dim", "word_embed_proj_dim"), 32),
    **dict.fromkeys(("num_hidden_layers", "encoder_layers", "decoder_layers"), 4),
    **dict.fromkeys(("num_attention_heads", "num_key_value_heads", "decoder_attention_heads"), 2),
    **dict.fromkeys(("head_dim", "d_head", "d_kv", "moe_intermediate_size"), 16),
    **{"vocab_size": 600, "bos_token_id": 0, "pad_token_id": 1, "eos_token_id": 2},
    **{"cls_token_id": 0, "sep_token_id": 2, "pad_index": 1, "decoder_start_token_id": 2},
    **{"num_decoder_layers": 2, "rotary_dim": 8, "num_local_experts": 4, "num_experts_per_tok": 2},
}


def family(name, loader=hf.AutoModelForSequenceClassification, **more):
    """A random classifier of any family in transformers, whose output depends on the text."""
    kind = hf.CONFIG_MAPPING[name]
    known = kind().to_dict().keys()
    entries = {kind.attribute_map.get(key, key): value for key, value in _SMALL.items()}
    entries = {key: value for key, value in entries.items() if key in known}
    torch.manual_seed(0)
    config = kind(**entries | {"id2label": dict(enumerate(NAMES))} | more)
    made = loader.from_config(config)
    for label, weight in made.named_parameters():
        if weight.ndim > 1 or label.endswith(".bias"):
            nn.init.normal_(weight, std=0.2 if weight.ndim > 1 else 0.02)
    return made.eval()
