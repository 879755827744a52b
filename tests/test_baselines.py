"""The baselines against stock models."""

import pytest
import torch

from erc_bench.dialogue import Turn
from erc_bench.methods.dialogxl.layout import Unit
from tests.helpers import assert_close, features_in_chunks, stock_twin

pytestmark = pytest.mark.usefixtures("no_gradients")


@pytest.fixture
def no_gradients():
    with torch.no_grad():
        yield


def turns_of_lengths(lengths):
    generator = torch.Generator().manual_seed(0)
    texts = (torch.randint(5, 500, (length - 1,), generator=generator) for length in lengths)
    return [Unit([0, *text.tolist()], range(1)) for text in texts]


@pytest.mark.parametrize("chunk_turns", [1, 5])
def test_xlnet_equals_the_stock_model_with_its_own_mems(subject, chunk_turns):
    subject = subject("xlnet", "xlnet", "model.segment_tokens=8", "model.mem_len=20")
    stock = stock_twin(subject, subject.build(), mem_len=20)
    turns, mems, expected = turns_of_lengths([8, 16, 8, 24, 8]), None, []
    for cls, *text in (turn.ids for turn in turns):
        for segment in torch.tensor([[*text, cls]]).split(8, dim=1):
            hidden, mems = stock(segment, mems=mems, use_mems=True, return_dict=False)
        expected.append(hidden[0, -1])
    assert_close(features_in_chunks(subject.build(), [turns], chunk_turns), torch.stack(expected))


def test_xlnets_padding_is_masked_but_takes_up_memory(subject):
    subject = subject("xlnet", "xlnet", "model.segment_tokens=8", "model.mem_len=20")
    stock = stock_twin(subject, subject.build())
    turns, expected = turns_of_lengths([3, 11, 1, 6, 8]), []
    memory, is_padding = [torch.zeros(0, 1, 24)] * 2, torch.zeros(0)
    for cls, *text in (turn.ids for turn in turns):
        for ids in torch.tensor([1] * (-(len(text) + 1) % 8) + [*text, cls]).split(8):
            is_padding = torch.cat([is_padding[-20:], (ids == 1).float()])
            positions = stock.relative_positional_encoding(8, len(is_padding), bsz=1)
            hidden, mask = stock.word_embedding(ids)[:, None], is_padding[None, :, None, None]
            for index, layer in enumerate(stock.layer):
                past, memory[index] = memory[index], torch.cat([memory[index], hidden])[-20:]
                hidden = layer(hidden, None, mask, None, positions, None, mems=past)[0]
        expected.append(hidden[-1, 0])
    assert_close(features_in_chunks(subject.build(), [turns], 2), torch.stack(expected))


def test_xlnet_reports_the_share_of_memory_that_is_padding(subject):
    method = subject("xlnet", "xlnet", "model.segment_tokens=8", "model.mem_len=20").build()
    # Turn 2 reads 8 slots, 5 of them padding; turn 3 reads 20: 1 left of those, and 5 more.
    wasted = method.diagnostics([turns_of_lengths([3, 11, 4])])["memory_wasted"]
    assert wasted == pytest.approx(100 * (5 + 6) / (8 + 20))


@pytest.mark.parametrize("architecture", ["bert", "roberta", "distilbert"])
def test_bert_equals_the_stock_model_on_the_joined_turns(subject, tokenizer, architecture):
    subject = subject("bert", architecture, "model.max_tokens=60", "model.max_turn_tokens=40")
    method, stock = subject.build(), stock_twin(subject, subject.build())
    turns, history, expected = subject.dialogues[0].turns, [], []
    for turn in turns:
        text = tokenizer.encode(turn.text)
        while len(history) + len(text) + 3 > 60:
            history = history[1:]
        first = [tokenizer.cls_token_id, *history, tokenizer.sep_token_id]
        ids = torch.tensor([[*first, *text, tokenizer.sep_token_id]])
        second = {"token_type_ids": (torch.arange(ids.shape[1]) >= len(first)).long()[None]}
        expected.append(stock(ids, **(second if architecture == "bert" else {}))[0][0, 0])
        history = [
            token for earlier in turns[: len(expected)] for token in tokenizer.encode(earlier.text)
        ]
    encoded = method.encode(turns)
    assert_close(features_in_chunks(method, [encoded], 5), torch.stack(expected))
    assert max(method.token_costs(encoded)) == 60


@pytest.mark.parametrize("architecture", ["xlnet", "bert"])
def test_utterance_equals_the_stock_model_on_each_turn_alone(subject, architecture):
    subject = subject("utterance", architecture)
    method, stock = subject.build(), stock_twin(subject, subject.build())
    turns = method.encode([*subject.dialogues[1].turns, Turn("A", "")])
    expected = [stock(torch.tensor([turn.ids])).last_hidden_state[0, 0] for turn in turns]
    assert_close(features_in_chunks(method, [turns], 4), torch.stack(expected))
