"""The paper's prompt (supplement A2), put together from pieces that are tokenised once a turn."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import torch

from erc_bench.dialogue import Turn
from erc_bench.errors import UserError
from erc_bench.methods.backbones.tokens import PlainText, Tokens
from erc_bench.methods.memory import Memory

INSTRUCTION = (
    "### You are an expert at analyzing the emotion of utterances among speakers in a "
    "conversation.\n### Given the following conversation as a context\n"
)
QUESTION = (
    "Based on above conversation, which emotional label of {speaker} in the utterance '{text}'."
)
_HERE = "@content@"  # marks where the chat template puts a message


class Line(NamedTuple):
    ids: list[int]
    span: range  # the offsets of the turn's text


class PromptTurn(NamedTuple):
    context: Line  # as later prompts show it, with its line break
    target: Line  # as its own prompt shows it
    question: list[int]
    shortened: bool


class Prompt(NamedTuple):
    ids: list[int]  # what follows the head that all prompts share
    spans: list[range]  # in `ids`: each context line's text, then the target's
    context: list[int]  # the beginning of `ids`, before the target's line


class Prompter:
    def __init__(self, tokenizer: Any, labels: Sequence[str], window: int, max_tokens: int) -> None:
        self._plain, self._window = PlainText(tokenizer), window
        self.head, self._middle, self._tail, self.end = _frame(tokenizer)
        self.answers = [[*tokens.ids, self.end] for tokens in self._plain(labels)]
        fixed = len(self.head + self._middle + self._tail) + max(map(len, self.answers))
        self._room = max_tokens - fixed  # for the lines and the question
        if (excess := self._excess(self._encode([Turn("", "")])[0])) > 0:
            raise UserError(
                f"model.max_tokens={max_tokens} leaves no room for the question and the label, "
                f"which take {max_tokens + excess} tokens."
            )

    def encode(self, turns: Sequence[Turn]) -> list[PromptTurn]:
        # A line break in a turn could pass for the start of another speaker's.
        turns = [Turn(*(" ".join(part.splitlines()) for part in turn[:2])) for turn in turns]
        return [
            encoded if self._excess(encoded) <= 0 else self._shorten(turn, encoded)
            for turn, encoded in zip(turns, self._encode(turns), strict=True)
        ]

    def prompts(self, turns: Sequence[PromptTurn], earlier: Sequence[Line] = ()) -> list[Prompt]:
        """A prompt for each of a dialogue's `turns`, which follow the `earlier` lines."""
        lines = [*earlier, *(turn.context for turn in turns)]
        return [
            self._prompt(lines[max(0, index - self._window) : index], turn)
            for index, turn in enumerate(turns, start=len(earlier))
        ]

    def remember(self, turns: Sequence[PromptTurn], earlier: Sequence[Line]) -> Memory:
        """The lines that the next prompt may show."""
        lines = [*earlier, *(turn.context for turn in turns)]
        lines = lines[max(0, len(lines) - self._window) :]
        shapes = [(len(line.ids), line.span.start, line.span.stop) for line in lines]
        return {
            "context": torch.tensor(
                [token for line in lines for token in line.ids], dtype=torch.long
            ),
            "lines": torch.tensor(shapes, dtype=torch.long),
        }

    @staticmethod
    def recall(memory: Memory) -> list[Line]:
        if not memory:
            return []
        shapes = memory["lines"].tolist()
        pieces = memory["context"].split([length for length, _, _ in shapes]) if shapes else []
        return [
            Line(ids.tolist(), range(start, stop))
            for ids, (_, start, stop) in zip(pieces, shapes, strict=True)
        ]

    def _prompt(self, context: list[Line], turn: PromptTurn) -> Prompt:
        while self._excess(turn) + sum(len(line.ids) for line in context) > 0:
            context = context[1:]
        ids: list[int] = []
        spans = []
        for line in [*context, turn.target]:
            spans.append(range(len(ids) + line.span.start, len(ids) + line.span.stop))
            ids += line.ids
        before_target = ids[: len(ids) - len(turn.target.ids)]
        return Prompt([*ids, *self._middle, *turn.question, *self._tail], spans, before_target)

    def _encode(self, turns: Sequence[Turn]) -> list[PromptTurn]:
        lines = [f" {turn.speaker}: {turn.text}" for turn in turns]
        contexts = self._plain([f"{line}\n" for line in lines])
        targets = self._plain(lines)
        questions = self._plain([QUESTION.format(speaker=t.speaker, text=t.text) for t in turns])
        encoded = []
        for index, turn in enumerate(turns):
            end = len(lines[index])
            text = range(end - len(turn.text) if turn.text.strip() else 0, end)
            context, target = _line(contexts[index], text), _line(targets[index], text)
            encoded.append(PromptTurn(context, target, questions[index].ids, shortened=False))
        return encoded

    def _excess(self, turn: PromptTurn) -> int:
        return len(turn.target.ids) + len(turn.question) - self._room

    def _shorten(self, turn: Turn, whole: PromptTurn) -> PromptTurn:
        """Cut the end off the text, or off the name if that is longer, until the prompt fits."""
        encoded = whole
        while (excess := self._excess(encoded)) > 0:
            name, text = self._plain([f" {turn.speaker}", f" {turn.text}"])
            if turn.text and (len(text.ids) >= len(name.ids) or not turn.speaker):
                turn = turn._replace(text=_cut(turn.text, text, excess))
            else:
                turn = turn._replace(speaker=_cut(turn.speaker, name, excess))
            (encoded,) = self._encode([turn])
        return encoded._replace(context=whole.context, shortened=True)


def _cut(text: str, tokens: Tokens, excess: int) -> str:
    """`text` stands twice in a prompt, so it loses half the excess, but at most half of itself."""
    dropped = min((excess + 1) // 2, len(tokens.ids) // 2)
    end = tokens.offsets[-dropped][0] - 1 if dropped else 0  # `tokens` began with a space
    return text[: max(0, min(end, len(text) - 1))]


def _line(tokens: Tokens, text: range) -> Line:
    """The span is the tokens that overlap the characters `text`: the whole line, if it is empty."""
    inside = [
        index
        for index, (start, stop) in enumerate(tokens.offsets)
        if max(start, text.start) < min(stop, text.stop)
    ]
    return Line(tokens.ids, range(inside[0], inside[-1] + 1) if inside else range(len(tokens.ids)))


def _frame(tokenizer: Any) -> tuple[list[int], list[int], list[int], int]:
    """The chat template's tokens before, between and after the messages, and its end of message."""
    if not tokenizer.chat_template:
        raise UserError("The backbone has no chat template. Use an instruction-tuned model.")
    messages = [
        {"role": "system", "content": INSTRUCTION + _HERE},
        {"role": "user", "content": _HERE},
    ]
    options = {"tokenize": False, "enable_thinking": False}
    asked = tokenizer.apply_chat_template(messages, add_generation_prompt=True, **options)
    answered = tokenizer.apply_chat_template(
        [*messages, {"role": "assistant", "content": _HERE}], **options
    )
    pieces = [*asked.split(_HERE), answered.rpartition(_HERE)[2].lstrip()]
    head, middle, tail, closing = tokenizer(pieces, add_special_tokens=False)["input_ids"]
    return head, middle, tail, closing[0] if closing else tokenizer.eos_token_id
