"""DialogXL a turn at a time, on the stock XLNet layers.

The authors' procedure fills memory with zeros to its full length, keeps finished dialogues in the
batch, and projects the position encodings for each dialogue. A careful user does none of these.
Both mask padding, which costs nothing and makes their scores equal ours.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import torch
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoTokenizer, XLNetModel

from benchmarks.loop import Loop, abreast
from benchmarks.work import Work
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.methods.dialogxl.heads import KINDS, assign_heads, may_see

_EMPTY = -1  # the turn number of a memory slot that holds nothing


class DialogXLLoop(Loop):
    def __init__(self, work: Work, careful: bool) -> None:
        super().__init__(work, careful)
        self.settings = work.settings["model"]
        self.tokenizer = AutoTokenizer.from_pretrained(work.folder)
        self.xlnet = XLNetModel.from_pretrained(work.folder, use_kernels=False)
        heads = assign_heads(self.settings["heads"], self.xlnet.config.n_head)
        self.kinds = self.tensor([KINDS.index(kind) for kind in heads])
        widths = [self.xlnet.config.d_model, *self.settings["classifier_widths"]]
        self.classifier = nn.Sequential(
            nn.Dropout(self.settings["dropout"]),
            *(part for sizes in pairwise(widths) for part in (nn.Linear(*sizes), nn.ReLU())),
            nn.Linear(widths[-1], len(work.labels.names)),
        )
        self.load_state_dict(load_file(work.added_weights), strict=False)
        self.to(work.device)

    def probabilities(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        return (logits.softmax(-1) for logits in self._logits(batch))

    def losses(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        classes = {name: index for index, name in enumerate(self.work.labels.names)}
        for turns, logits in zip(abreast(batch), self._logits(batch), strict=True):
            gold = self.tensor([classes.get(turn.label or "", -100) for turn in turns])
            yield F.cross_entropy(logits, gold, reduction="sum")

    def _logits(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        mem_len, config = self.settings["mem_len"], self.xlnet.config
        shape = (0 if self.careful else mem_len, len(batch))
        # Memory is [slots, dialogues, ...], with each dialogue's newest token in the last slot.
        states = [torch.zeros(*shape, config.d_model, device=self.work.device)] * config.n_layer
        turn_of = speaker_of = torch.full(shape, _EMPTY, device=self.work.device)
        speakers: dict[str, int] = {}
        filled = torch.zeros(len(batch), dtype=torch.long)

        for number, turns in enumerate(abreast(batch)):
            size = len(turns) if self.careful else len(batch)
            ids, lengths, speaker = self._encode(
                turns + [Turn("", "")] * (size - len(turns)), speakers
            )
            states = [layer[:, :size] for layer in states]
            turn_of, speaker_of = turn_of[:, :size], speaker_of[:, :size]

            seen = may_see(number - turn_of, speaker_of == speaker, self.settings["local_window"])
            seen = (seen & (turn_of != _EMPTY))[self.kinds].permute(1, 2, 0)
            own = (torch.arange(len(ids))[:, None] < lengths).to(seen)
            hidden = ~torch.cat([seen, own[..., None].expand(-1, -1, len(self.kinds))])
            with self.work.autocast():
                inputs, last = self._layers(
                    ids, states, hidden.float().expand(len(ids), -1, -1, -1)
                )
                logits = self.classifier(last[0, : len(turns)]).float()
            yield logits

            filled = (filled[:size] + lengths - 1).clamp(max=mem_len)
            slots = int(filled.max()) if self.careful else mem_len
            added = (lengths - 1).to(ids.device)
            states = [
                _append(old, new[1:].detach(), added, slots, 0)
                for old, new in zip(states, inputs, strict=True)
            ]
            turn_of = _append(turn_of, torch.full_like(ids[1:], number), added, slots, _EMPTY)
            speaker_of = _append(speaker_of, speaker.expand_as(ids[1:]), added, slots, _EMPTY)

    def _encode(self, turns: list[Turn], speakers: dict[str, int]) -> tuple[Tensor, Tensor, Tensor]:
        texts = self.tokenizer([turn.text for turn in turns], add_special_tokens=False)["input_ids"]
        most = self.settings["max_turn_tokens"]
        rows = [torch.tensor([self.tokenizer.cls_token_id, *text][:most]) for text in texts]
        speaker = [speakers.setdefault(turn.speaker.casefold(), len(speakers)) for turn in turns]
        ids = pad_sequence(rows).to(self.work.device)
        return ids, torch.tensor([len(row) for row in rows]), self.tensor(speaker)

    def _layers(
        self, ids: Tensor, states: list[Tensor], mask: Tensor
    ) -> tuple[list[Tensor], Tensor]:
        """Each layer's input, and the last one's output."""
        xlnet, copies = self.xlnet, 1 if self.careful else ids.shape[1]
        positions = xlnet.relative_positional_encoding(*mask.shape[:2], copies, ids.device)
        positions = xlnet.dropout(positions)
        hidden, inputs = xlnet.dropout(xlnet.word_embedding(ids)), []
        for layer, mems in zip(xlnet.layer, states, strict=True):
            inputs.append(hidden)
            hidden = layer(hidden, None, mask, None, positions, None, mems=mems)[0]
        return inputs, xlnet.dropout(hidden)


def _append(old: Tensor, new: Tensor, added: Tensor, slots: int, empty: int) -> Tensor:
    """The last `slots` of each dialogue's `old` rows and its first `added` `new` ones."""
    blank = old.new_full((1, *old.shape[1:]), empty)
    rows = torch.arange(1 + len(old) - slots, 1 + len(old), device=old.device)[:, None] + added
    return torch.cat([blank, old, new.to(old)])[rows.clamp(min=0), torch.arange(len(added))]
