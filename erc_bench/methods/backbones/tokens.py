"""Tokenising users' text, which never becomes a special token."""

from collections.abc import Sequence
from typing import Any, NamedTuple

_BATCH = 4096  # texts at a time, which bounds the tokenizer's working memory


class Tokens(NamedTuple):
    ids: list[int]
    offsets: list[tuple[int, int]]  # each token's characters


class PlainText:
    def __init__(self, tokenizer: Any) -> None:
        self._tokenizer = tokenizer
        # Some reserved strings get past `split_special_tokens`: those that are ordinary pieces of
        # a SentencePiece model, and markers such as Qwen3's <think>. They are spelled out.
        self._spelling = {
            token_id: [i for tokens in self._tokenise(list(token.content)) for i in tokens.ids]
            for token_id, token in tokenizer.added_tokens_decoder.items()
            if token_id != tokenizer.unk_token_id and token.content.strip()
        }

    def __call__(self, texts: Sequence[str]) -> list[Tokens]:
        return [
            tokens if self._spelling.keys().isdisjoint(tokens.ids) else self._spell_out(tokens)
            for first in range(0, len(texts), _BATCH)
            for tokens in self._tokenise(texts[first : first + _BATCH])
        ]

    def _tokenise(self, texts: Sequence[str]) -> list[Tokens]:
        batch = self._tokenizer(
            list(texts),
            add_special_tokens=False,
            split_special_tokens=True,
            return_offsets_mapping=True,
            return_attention_mask=False,
            return_token_type_ids=False,
            verbose=False,
        )
        return list(map(Tokens, batch["input_ids"], batch["offset_mapping"]))

    def _spell_out(self, tokens: Tokens) -> Tokens:
        pairs = [
            (letter, offset)
            for token, offset in zip(*tokens, strict=True)
            for letter in self._spelling.get(token, [token])
        ]
        return Tokens([token for token, _ in pairs], [offset for _, offset in pairs])
