"""SOCRAT's perturbation models, and its command on Hugging Face models."""

import json

import pytest
import torch
from rapidfuzz.distance import Levenshtein
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

from causalconcept import InputError
from causalconcept.cli.main import main
from causalconcept.socrat import Edits, MaskedWords, SentenceVae, explain
from causalconcept.socrat.perturbations import spread
from causalconcept.socrat.text_generator import TextGenerator
from causalconcept.socrat.tokens import presence
from causalconcept.socrat.vae_network import VaeNetwork
from causalconcept.socrat.vocabulary import END, UNKNOWN
from tests import tiny_models
from toy_data.sequences import generate

SENTENCE = "We like this strong nurse ."


@pytest.fixture(scope="module")
def vae():
    return SentenceVae.train(generate("tatoeba", 600, 0)["source"], steps=200, width=48)


def test_edits_stay_near_and_fill_up_what_the_dictionary_lacks():
    found = Edits(dictionary=["cat", "cart", "bat", "carts", "dog", "scatter"])("cat", 50)
    assert set(found[:3]) == {"cart", "bat", "carts"} and len(set(found) - {"cat"}) == 50
    assert {Levenshtein.distance("cat", one) for one in found} == {1, 2}
    assert sorted(Edits("word")("a b", 50)) == ["a ", "b"]


def test_masked_words_change_every_token_about_equally_and_leave_the_rest_as_typed(sequence_models):
    text = "We  like THIS\tstrong nurse!"
    masked = MaskedWords(sequence_models / "masked")
    found = masked(text, 60)
    assert len(set(found)) == 60 and found == masked(text, 60) != masked(text, 60, seed=1)
    lost = (~presence(text, found, "word")).sum(0)
    assert lost.min() > lost.max() / 2
    assert all(one.count("  ") == one.count("\t") == 1 and "[" not in one for one in found)
    assert len(masked("[CLS] " + "x" * 5000 + " nurse", 5)) == 5


@pytest.mark.slow
def test_the_vaes_edit_distance_grows_with_alpha(vae):
    strayed = []
    for vae.alpha in (1, 30):
        strayed.append(spread(SENTENCE, vae(SENTENCE, 20), 20, "word").mean_distance)
    assert 0 < strayed[0] < strayed[1]
    vae.alpha = 0
    assert len(vae(SENTENCE, 20)) <= 1


def test_word_dropout_hides_the_decoders_inputs_and_not_the_encoders():
    network, ids, seen = VaeNetwork(9, 8), torch.tensor([[3, 4, 5, END]]), []
    network.embedding.register_forward_hook(lambda _, given, __: seen.append(given[0].tolist()))
    for word_dropout in (0, 1):
        network.loss(ids, 0.1, word_dropout)
    assert seen == [ids.tolist(), [[END, 3, 4, 5]], ids.tolist(), [[END, *[UNKNOWN] * 3]]]


def test_a_saved_vae_gives_the_same_samples_and_a_damaged_one_is_refused(vae, tmp_path, device):
    vae.alpha = 4
    vae.save(tmp_path)
    assert SentenceVae.load(tmp_path, device=device)(SENTENCE, 10) == vae(SENTENCE, 10)
    config = json.loads((tmp_path / "vae.json").read_text())
    for name, text in {"json": json.dumps(config | {"alpha": None}), "safetensors": "cut"}.items():
        vae.save(tmp_path / name)
        (tmp_path / name / f"vae.{name}").write_text(text)
        with pytest.raises(InputError, match="damaged"):
            SentenceVae.load(tmp_path / name)
    (tmp_path / "vae.json").write_text('{"format": 2}')
    with pytest.raises(InputError, match="newer"):
        SentenceVae.load(tmp_path)


@pytest.fixture
def command(sequence_models, tmp_path):
    def run(*more, model=sequence_models / "t5", text=SENTENCE):
        options = ["--prefix", "to French: ", "--perturber", sequence_models / "masked"]
        return main(list(map(str, ["socrat", model, text, "--out", tmp_path, *options, *more])))

    return run


@pytest.mark.slow
def test_the_command_explains_the_model_as_transformers_runs_it(
    command, sequence_models, tmp_path, device
):
    """Which links so small a translator learns differs between processors, so none is named."""
    network = AutoModelForSeq2SeqLM.from_pretrained(sequence_models / "t5").to(device)
    tokenizer = AutoTokenizer.from_pretrained(sequence_models / "t5")

    def translate(texts):
        asked = ["to French: " + text for text in texts]
        batch = tokenizer(asked, padding=True, return_tensors="pt", return_token_type_ids=False)
        written = network.generate(**batch.to(device), max_new_tokens=64)
        return tokenizer.batch_decode(written, skip_special_tokens=True)

    masked = MaskedWords(sequence_models / "masked", device=device)
    wanted = explain(translate, SENTENCE, perturber=masked).graph
    assert command("--device", device) == 0
    stored = json.loads((tmp_path / "explanation.json").read_text())
    assert stored["input"] == SENTENCE.split() and stored["output"][:2] == ["nous", "aimons"]
    assert stored["weights"] == pytest.approx(wanted.weights, abs=1e-3)
    assert wanted.weights.max() > 1


@pytest.mark.slow
def test_the_command_keeps_its_answers_and_its_earlier_result_when_the_model_fails(
    command, tmp_path, monkeypatch, capsys
):
    assert command() == 0
    before, ask, calls = (
        json.loads((tmp_path / "explanation.json").read_text()),
        TextGenerator.__call__,
        [],
    )

    def failing(self, texts):
        calls.append(texts)
        return ask(self, texts) if len(calls) <= 4 else 1 / 0

    with monkeypatch.context() as patch:
        patch.setattr(TextGenerator, "__call__", failing)
        assert command() == 1
    assert f"on {calls[-1][0]!r}; its 33 answers so far are kept." in capsys.readouterr().err
    assert json.loads((tmp_path / "explanation.json").read_text()) == before
    assert command() == 0
    assert json.loads((tmp_path / "explanation.json").read_text()) == before | {"queries": 69}
    assert not (tmp_path / "answers.json").exists()


@pytest.mark.parametrize("chat", [False, True])
def test_a_decoder_answers_the_same_alone_and_in_a_batch(tmp_path, chat):
    tokenizer = tiny_models.tokenizer(wraps=False)
    tokenizer.chat_template = "story {{ messages[0].content }} view" if chat else None
    for part in (tiny_models.network("gpt2_lm"), tokenizer):
        part.save_pretrained(tmp_path)
    model, texts = TextGenerator(str(tmp_path), 5, "cpu"), ["superb", tiny_models.TEXTS[0]]
    answers = model(texts)
    assert answers == [model([text])[0] for text in texts]
    assert not answers[1].startswith(texts[1])
    model.tokenizer.chat_template = None
    assert (model([f"story {text} view" for text in texts]) == answers) == chat


def test_the_commands_errors_are_one_sentence(command, model_folder, capsys):
    for options, message in (
        ({"text": ""}, "text is empty"),
        ({"model": model_folder}, "does not write text"),
        ({"model": "no/such/model"}, "no model folder"),
    ):
        assert command(**options) == 1
        assert message in capsys.readouterr().err.splitlines()[-1]
    assert command("--perturber", model_folder) == 1
    assert "cannot fill in masked words" in capsys.readouterr().err
