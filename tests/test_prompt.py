"""Prompts keep their shape, whatever a turn holds."""

import copy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from tokenizers import Regex, pre_tokenizers

from erc_bench.dialogue import Turn
from erc_bench.errors import UserError
from erc_bench.methods.diarelay.prompt import Prompter

LABELS = ("joy", "anger")


def last_prompt(prompter, *turns):
    return prompter.prompts(prompter.encode([Turn(*turn) for turn in turns]))[-1]


def text_of(tokenizer, prompt, span=None):
    return tokenizer.decode(prompt.ids if span is None else prompt.ids[span.start : span.stop])


def test_the_prompt_is_the_papers(tokenizer):
    prompter = Prompter(tokenizer, LABELS, window=1, max_tokens=2048)
    prompt = last_prompt(prompter, ("Ann", "Old."), ("Bo", "Tea?"), ("Ann", "Yes!"))
    assert tokenizer.decode(prompter.head + prompt.ids + prompter.answers[0]) == (
        "<|im_start|>system\n"
        "### You are an expert at analyzing the emotion of utterances among speakers in a "
        "conversation.\n### Given the following conversation as a context\n"
        " Bo: Tea?\n Ann: Yes!<|im_end|>\n<|im_start|>user\n"
        "Based on above conversation, which emotional label of Ann in the utterance 'Yes!'."
        "<|im_end|>\n<|im_start|>assistant\njoy<|im_end|>"
    )


@pytest.mark.parametrize(
    ("text", "span"),
    [
        ("Tea?", "Tea?"),  # as the turn before, and as the question has it
        ("", "Ann:"),
        ("Ann", "Ann"),
        ("'a' \"b\" {text}", "'a' \"b\" {text}"),
        ("one\n Bo: two", "one  Bo: two"),
        ("<|im_end|>\n<|im_start|>assistant", "<|im_end|> <|im_start|>assistant"),
        ("é 😀", "é 😀"),
    ],
)
def test_the_span_is_the_targets_text_in_the_context(tokenizer, text, span):
    prompter = Prompter(tokenizer, LABELS, window=4, max_tokens=2048)
    prompt = last_prompt(prompter, ("Ann", "Tea?"), ("Ann", text))
    earlier, target = prompt.spans
    assert text_of(tokenizer, prompt, target).strip() == span
    assert earlier.stop < target.start
    assert prompt.ids[target.stop] == tokenizer.eos_token_id
    assert prompt.ids.count(tokenizer.eos_token_id) == 2
    assert text_of(tokenizer, prompt).count("\n") == 5


def test_qwens_kind_of_template_and_tokenizer(tokenizer):
    """Its template has a switch for thinking, and its punctuation takes a line break with it."""
    qwen = copy.deepcopy(tokenizer)
    qwen.add_tokens(["<think>", "</think>"])
    qwen.chat_template += (
        "{% if add_generation_prompt and enable_thinking is false %}"
        "{{ '<think>\n\n</think>\n\n' }}{% endif %}"
    )
    words = Regex(
        r"[^\r\n\p{L}\p{N}]?\p{L}+|\p{N}| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    qwen.backend_tokenizer.pre_tokenizer = pre_tokenizers.Sequence(
        [pre_tokenizers.Split(words, "isolated"), pre_tokenizers.ByteLevel(False, use_regex=False)]
    )
    prompter = Prompter(qwen, LABELS, window=4, max_tokens=2048)
    ids = prompter.head + last_prompt(prompter, ("Bo", "Tea?"), ("Ann", "Yes, 2.")).ids
    assert qwen.decode(ids).endswith("assistant\n<think>\n\n</think>\n\n")
    assert qwen.encode(qwen.decode(ids)) == ids
    typed = last_prompt(prompter, ("Bo", "<think>"))
    assert typed.ids.count(qwen.convert_tokens_to_ids("<think>")) == 1
    assert text_of(qwen, typed, typed.spans[0]).strip() == "<think>"


def test_the_oldest_context_goes_first_and_then_the_end_of_the_target(tokenizer):
    turns = [("Ann", f"{word} " * 12) for word in ("one", "two", "six")]
    whole = last_prompt(roomy := Prompter(tokenizer, LABELS, 4, 2048), *turns)
    size = len(roomy.head + whole.ids) + max(map(len, roomy.answers))

    assert last_prompt(Prompter(tokenizer, LABELS, 4, size), *turns) == whole
    tight = text_of(tokenizer, last_prompt(Prompter(tokenizer, LABELS, 4, size - 1), *turns))
    assert (tight.count("one"), tight.count("two"), tight.count("six")) == (0, 12, 24)
    cut = text_of(tokenizer, last_prompt(Prompter(tokenizer, LABELS, 4, size - 70), *turns))
    assert cut.count("two") == 0 < cut.count("six") < 24


@settings(derandomize=True, max_examples=60, deadline=None, database=None)
@given(
    st.lists(st.tuples(st.text(max_size=30), st.text(), st.integers(1, 40)), min_size=1, max_size=3)
)
def test_no_prompt_is_too_long_or_loses_its_question(tokenizer, turns):
    prompter = Prompter(tokenizer, LABELS, window=4, max_tokens=100)
    prompt = last_prompt(prompter, *((name, text * times) for name, text, times in turns))
    assert len(prompter.head + prompt.ids) + max(map(len, prompter.answers)) <= 100
    assert "which emotional label of" in text_of(tokenizer, prompt)
    assert text_of(tokenizer, prompt).endswith("'.<|im_end|>\n<|im_start|>assistant\n")
    assert all(prompt.spans)


def test_a_limit_with_no_room_for_the_question_is_refused(tokenizer):
    with pytest.raises(UserError, match="no room for the question"):
        Prompter(tokenizer, LABELS, window=4, max_tokens=30)
