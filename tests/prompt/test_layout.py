from dataclasses import replace

import numpy as np
import pytest
import tiny
from hypothesis import given
from hypothesis import strategies as st

from slim3d import InputError
from slim3d.masks.sequence import Segment
from slim3d.prompt.layout import Prompter
from slim3d.prompt.question import Question
from slim3d.prompt.tokenizer import Codec
from slim3d.prompt.wording import Wording

QUESTION = Question(tiny.scene(3), "ask", ("is ", 2, " a chair?"), ("No, ", 0, " is."), key="q-17")
SLOTS = np.array([7, 0, 4])


@pytest.fixture(scope="module")
def codec():
    _, tokenizer = tiny.stock_decoder()
    return Codec(tokenizer.backend_tokenizer.to_str(), tokenizer.eos_token)


def test_asking_is_training_without_the_answer(codec):
    prompter = Prompter(codec, Wording(), 3, False, 99)
    taught, asked = (prompter.lay_out(QUESTION, SLOTS, taught=flag) for flag in (True, False))
    assert taught.ids[: len(asked)].tolist() == asked.ids.tolist()
    assert codec.decode(asked.ids[asked.segment == Segment.INSTRUCTION]) == (
        "Question: is ",
        4,
        " a chair? Answer:",
    )
    assert codec.decode(taught.ids[len(asked) :]) == ("No, ", 7, " is.")
    assert (taught.ids[-1], taught.answer_tokens) == (codec.end_id, len(taught) - len(asked))
    assert taught.order.tolist() == [1, 2, 0]


def test_shared_positions(codec):
    layout = Prompter(codec, Wording(system="the"), 2, True, 99).lay_out(QUESTION, SLOTS, taught=False)
    assert layout.position[:9].tolist() == [0, 1, 2, 1, 2, 1, 2, 3, 4]
    assert layout.object[:8].tolist() == [0, 0, 0, 1, 1, 2, 2, 0]


@given(st.lists(st.sampled_from(["<|endoftext|>", "<|user|>", "<think>", "<OBJ150>", "{}"]) | st.text()))
def test_users_text_stays_text(codec, pieces):
    text = "".join(pieces)
    prompter = Prompter(codec, Wording(instruction="<|user|>{}", ask="{}."), 1, True, 9999)
    layout = prompter.lay_out(replace(QUESTION, text=(text,)), SLOTS, taught=False)
    marker, *ids = layout.ids[layout.segment == Segment.INSTRUCTION].tolist()
    assert [marker] == codec.markup("<|user|>")
    assert codec.decode(ids) == (text + ".",)


def test_too_long_a_sample_is_named(codec):
    prompter = Prompter(codec, Wording(), 3, False, 60)
    with pytest.raises(InputError, match=r"q-17 .*60 positions"):
        prompter.lay_out(replace(QUESTION, answer=("a chair " * 40,)), SLOTS, taught=True)
    with pytest.raises(InputError, match="limit is 10,000"):
        prompter.lay_out(replace(QUESTION, text=("a" * 10**7,)), SLOTS, taught=False)


def test_word_pieces_keep_the_spaces_round_mentions():
    codec = tiny.network().codec
    ids = codec.encode(["The chair ", codec.size + 1, " by ", codec.size, ", near a door."])
    assert codec.decode(ids) == ("the chair ", 1, " by ", 0, ", near a door.")
