"""From a prompt to a label: restricted to the label set, or free as in the paper."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor
from torch.nn import functional as F

from erc_bench.errors import UserError
from erc_bench.evaluation.metrics import INVALID
from erc_bench.methods.base import Scores
from erc_bench.methods.diarelay.forest import Branch, Forest

MAX_NEW_TOKENS = 10


class LabelTree:
    """Decoding in which each next token must continue some label.

    The model is asked only at *forks*, the beginnings that labels continue in more than one way.
    When labels start with different tokens, the one fork is the end of the prompt.
    """

    def __init__(self, answers: Sequence[Sequence[int]]) -> None:
        self._answers = [tuple(answer) for answer in answers]
        if len(set(self._answers)) < len(answers):
            raise UserError("Two labels are the same to this backbone's tokenizer. Rename one.")
        following: dict[tuple[int, ...], set[int]] = {}
        for answer in self._answers:
            for length, token in enumerate(answer):
                following.setdefault(answer[:length], set()).add(token)
        self._forks = {
            start: sorted(tokens)
            for start, tokens in following.items()
            if len(tokens) > 1 or not start
        }

    def decode(self, forest: Forest, prompts: Sequence[Branch], head: Any, **inputs: Any) -> Scores:
        rows = [
            (forest.add(start, prompt) if start else prompt).rows[-1]
            for start in self._forks
            for prompt in prompts
        ]
        states = forest.run(rows, **inputs).float().unflatten(0, (len(self._forks), len(prompts)))
        log_probabilities = states.new_zeros(len(prompts), len(self._answers))
        for (start, tokens), state in zip(self._forks.items(), states, strict=True):
            choice = _logits(head, state, tokens).log_softmax(-1)
            for label, answer in enumerate(self._answers):
                if answer[: len(start)] == start:
                    log_probabilities[:, label] += choice[:, tokens.index(answer[len(start)])]
        return Scores.from_logits(log_probabilities)


def _logits(head: Any, states: Tensor, tokens: list[int]) -> Tensor:
    with torch.autocast("cuda" if states.is_cuda else "cpu", enabled=False):
        bias = None if head.bias is None else head.bias[tokens].float()
        return F.linear(states, head.weight[tokens].float(), bias)


def generate(
    forest: Forest, prompts: Sequence[Branch], head: Any, stops: set[int], **inputs: Any
) -> list[list[int]]:
    """Greedy tokens after each prompt, up to but not including a stop. `forest` must grow."""
    generated: list[list[int]] = [[] for _ in prompts]
    tips = dict(enumerate(prompts))
    while tips:
        states = forest.run([tip.rows[-1] for tip in tips.values()], **inputs)
        inputs = {}  # they concern the prompts' tokens only
        for index, token in zip(list(tips), head(states).argmax(-1).tolist(), strict=True):
            tip = tips.pop(index)
            if token not in stops:
                generated[index].append(token)
                if len(generated[index]) < MAX_NEW_TOKENS:
                    tips[index] = forest.add([token], tip)
    return generated


def match_labels(texts: Sequence[str], labels: Sequence[str]) -> Scores:
    """Only an exact match counts, once surrounding space is stripped."""
    classes = {name: index for index, name in enumerate(labels)}
    return Scores(torch.tensor([classes.get(text.strip(), INVALID) for text in texts]), None)
