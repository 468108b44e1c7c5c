"""Calls to a local model at the same time, on tiny real models."""

from concurrent.futures import ThreadPoolExecutor

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from chainofimages import ChainOfImages, ChainOfImagesError, LimitError, Message
from chainofimages.vlms import TransformersChat

PROMPTS = ["There is", "a circle and a <svg", "Answer", "x y " * 30, "use href"]


@pytest.fixture
def model(models):
    """Its turns end often. `sizes` has the number of rows in each call of `generate`."""
    model = AutoModelForCausalLM.from_pretrained(models / "llama")
    model.generation_config.eos_token_id = list(range(1, 320, 9))
    model.sizes, generate = [], model.generate

    def counted(**inputs):
        model.sizes.append(len(inputs["input_ids"]))
        if model.sizes[-1] > getattr(model, "room", 99):
            raise torch.OutOfMemoryError
        return generate(**inputs)

    model.generate = counted
    return model


def chat(model, models, **options):
    return TransformersChat(
        model, processor=AutoTokenizer.from_pretrained(models / "llama"), **options
    )


def outcomes(vlm, prompts, threads):
    def ask(prompt):
        try:
            return vlm.chat([Message("user", prompt)])
        except ChainOfImagesError as error:
            return str(error)

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(ask, prompts))


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"max_new_tokens": 6},
        {"extra": {"stop_strings": ["e", "x"], "repetition_penalty": 1.3}},
    ],
)
def test_a_batch_gives_each_call_what_it_would_get_alone(model, models, options):
    vlm = chat(model, models, **options)
    alone = outcomes(vlm, PROMPTS, 1)
    assert outcomes(vlm, PROMPTS * 3, 15) == alone * 3
    assert len(set(map(str, alone))) > 1 and max(model.sizes) > 1


def test_a_call_that_is_too_long_fails_alone(model, models):
    vlm = chat(model, models)
    first, long, last = outcomes(vlm, ["There is", "q " * 3000, "Answer"], 3)
    assert "context" in long and [first, last] == outcomes(vlm, ["There is", "Answer"], 1)


def test_a_batch_that_runs_out_of_memory_is_split(model, models):
    vlm, model.room = chat(model, models), 2
    assert outcomes(vlm, PROMPTS * 3, 15) == outcomes(vlm, PROMPTS, 1) * 3
    assert max(model.sizes) > 2


def test_a_timeout_ends_only_its_own_call(model, models):
    vlm = chat(model, models, max_new_tokens=1500, extra={"min_new_tokens": 1000})
    with ThreadPoolExecutor(1) as pool:
        patient = pool.submit(vlm.chat, [Message("user", "There is")])
        with pytest.raises(LimitError, match="time limit"):
            ChainOfImages(vlm=vlm, timeout=0.05).run("Answer")
        assert patient.result().usage.output_tokens >= 1000


def replies_of(model, models, prompts, threads):
    vlm = TransformersChat(
        model, processor=AutoTokenizer.from_pretrained(models / "llama"), max_new_tokens=6
    )

    def ask(prompt):
        try:
            return vlm.chat([Message("user", prompt)]).text
        except ChainOfImagesError as error:
            return error.reply.text

    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(ask, prompts))


def test_short_calls_are_not_padded_to_a_long_one(model, models):
    shapes, generate = [], model.generate
    model.generate = lambda **given: shapes.append(given["input_ids"].shape) or generate(**given)
    replies_of(model, models, ["x y " * 100, *["Answer"] * 7], 8)
    assert all(rows == 1 or length < 20 for rows, length in shapes)


def test_a_model_whose_positions_depend_on_the_length_runs_alone(model, models):
    model.config.rope_parameters |= {"rope_type": "dynamic"}
    replies_of(model, models, PROMPTS, 5)
    assert set(model.sizes) == {1}


def test_a_model_with_missing_weights_is_refused(model, models, tmp_path):
    weights = {name: value for name, value in model.state_dict().items() if "q_proj" not in name}
    model.save_pretrained(tmp_path, state_dict=weights)
    AutoTokenizer.from_pretrained(models / "llama").save_pretrained(tmp_path)
    with pytest.raises(ChainOfImagesError, match="q_proj"):
        TransformersChat(tmp_path).chat([Message("user", "Hi")])
