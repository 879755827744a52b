"""A language model that answers a prompt with the label, without the relay and with it."""

from collections.abc import Mapping, Sequence
from typing import ClassVar, Literal, NamedTuple

import torch
from pydantic import NonNegativeInt, PositiveInt
from torch import Tensor, nn

from erc_bench.data.module import UNLABELLED
from erc_bench.data.stream import starts_span
from erc_bench.dialogue import LabelSet, Turn
from erc_bench.errors import UserError
from erc_bench.methods.backbones.loading import Backbone
from erc_bench.methods.base import Chunks, Method, Scores
from erc_bench.methods.diarelay.decoding import LabelTree, generate, match_labels
from erc_bench.methods.diarelay.forest import Branch, Forest
from erc_bench.methods.diarelay.injection import RelayedAttention, RelayPass, Stop
from erc_bench.methods.diarelay.prompt import Prompt, Prompter, PromptTurn
from erc_bench.methods.diarelay.relay import Relay, RelaySettings
from erc_bench.methods.memory import Memory
from erc_bench.methods.optimisation import GroupRate
from erc_bench.settings import Settings

Spans = list[list[list[range]]]  # by chunk and prompt: the rows of each line's text, target last


class PromptSettings(Settings):
    context_window: NonNegativeInt  # earlier turns in a prompt
    max_tokens: PositiveInt
    decoding: Literal["restricted", "free"]


class Packed(NamedTuple):
    forest: Forest
    prompts: list[Branch]
    relay: RelayPass | None
    memory: list[Memory]  # after the chunks, but for the relay's part


class LoraOnly(Method):
    settings_groups: ClassVar[Mapping[str, type[Settings]]] = {"model": PromptSettings}
    backbone_kinds = ("decoder",)
    gradient_span = 1

    def __init__(self, backbone: Backbone, labels: LabelSet, settings: PromptSettings) -> None:
        super().__init__(backbone, labels)
        self.settings = settings
        self.uses_context = settings.context_window > 0
        self.prompter = Prompter(
            self.tokenizer, labels.names, settings.context_window, settings.max_tokens
        )
        self.label_tree = LabelTree(self.prompter.answers)

    def encode(self, turns: Sequence[Turn]) -> list[PromptTurn]:
        return self.prompter.encode(turns)

    def token_costs(self, dialogue: Sequence[PromptTurn]) -> list[int]:
        return [len(prompt.ids) for prompt in self.prompter.prompts(dialogue)]

    def forward(self, chunks: Chunks, memory: Sequence[Memory]) -> tuple[Scores, list[Memory]]:
        free = self.settings.decoding == "free"
        packed = self._pack(chunks, memory, grows=free)
        forest, prompts, relay, _ = packed
        head = self.backbone.get_output_embeddings()
        if free:
            stops = {self.prompter.end, self.tokenizer.eos_token_id}
            generated = generate(forest, prompts, head, stops, relay=relay)
            scores = match_labels(list(map(self.tokenizer.decode, generated)), self.labels.names)
        else:
            scores = self.label_tree.decode(forest, prompts, head, relay=relay)
        return scores, self._memory_after(packed)

    def loss(
        self, chunks: Chunks, memory: Sequence[Memory], gold: Sequence[int]
    ) -> tuple[Tensor, list[Memory]]:
        """Equation 13. A label branches off the end of its prompt, where nothing else sees it."""
        packed = self._pack(chunks, memory)
        rows, tokens = [], []
        for prompt, label in zip(packed.prompts, gold, strict=True):
            if label != UNLABELLED:
                answer = self.prompter.answers[label]
                rows += [prompt.rows[-1], *packed.forest.add(answer[:-1], prompt).rows]
                tokens += answer
        logits = self.backbone.get_output_embeddings()(packed.forest.run(rows, relay=packed.relay))
        wanted = torch.tensor(tokens, dtype=torch.long, device=logits.device)
        loss = nn.functional.cross_entropy(logits.float(), wanted, reduction="sum")
        return loss, self._memory_after(packed)

    def _pack(self, chunks: Chunks, memory: Sequence[Memory], grows: bool = False) -> Packed:
        forest = Forest(self.backbone.base_model, grows=grows)
        head = forest.add(self.prompter.head)
        branches, after = [], []
        spans: Spans = []
        for chunk, state in zip(chunks, memory, strict=True):
            earlier = self.prompter.recall(state)
            prompts = self.prompter.prompts(chunk, earlier)
            planted = _plant(prompts, forest, head)
            branches += planted
            rows = (branch.path[len(head.path) :].tolist() for branch in planted)
            spans.append([_rows_of(p.spans, r) for p, r in zip(prompts, rows, strict=True)])
            turns = torch.tensor(_turns_before(state) + len(chunk))
            after.append(self.prompter.remember(chunk, earlier) | {"turns": turns})
        return Packed(forest, branches, self._relay_pass(spans, memory), after)

    def _relay_pass(self, spans: Spans, memory: Sequence[Memory]) -> RelayPass | None:
        return None

    def _memory_after(self, packed: Packed) -> list[Memory]:
        return packed.memory


class DiaRelay(LoraOnly):
    """With `relay.scope=window`, the paper's Window-local."""

    settings_groups: ClassVar = {"model": PromptSettings, "relay": RelaySettings}

    def __init__(
        self, backbone: Backbone, labels: LabelSet, settings: PromptSettings, relay: RelaySettings
    ) -> None:
        super().__init__(backbone, labels, settings)
        self.rank, self.carried = relay.rank, relay.scope == "dialogue"
        self.gradient_span = relay.gradient_span or 1
        self.uses_context |= self.carried
        if not self.uses_context:
            raise UserError("With model.context_window=0 a window's relay has nothing to carry.")
        layers = self.backbone.base_model.layers
        adapted = sorted(set(relay.layers or range(len(layers))))
        if adapted[-1] >= len(layers):
            raise UserError(f"relay.layers must be from 0 to {len(layers) - 1} on this backbone.")
        self.relay = nn.ModuleList()
        for number, index in enumerate(adapted):
            q_proj = layers[index].self_attn.q_proj
            self.relay.append(Relay(q_proj.in_features, q_proj.out_features, relay))
            layers[index].self_attn = RelayedAttention(layers[index].self_attn, number)

    def rate_groups(self) -> dict[str, GroupRate]:
        return {"relay": GroupRate()}

    def _relay_pass(self, spans: Spans, memory: Sequence[Memory]) -> RelayPass:
        zero = torch.zeros(len(self.relay), self.rank, self.rank, device=self.device)
        if self.carried:  # through each chunk's targets
            routes = [
                [
                    Stop(lines[-1], True, starts_span(turn, self.gradient_span, self.current_epoch))
                    for turn, lines in enumerate(chunk, start=_turns_before(state))
                ]
                for chunk, state in zip(spans, memory, strict=True)
            ]
            start = torch.stack([state.get("relay", zero).detach().to(zero) for state in memory])
        else:  # through each prompt's lines
            routes = [
                [*(Stop(line, False) for line in lines[:-1]), Stop(lines[-1], True)]
                for chunk in spans
                for lines in chunk
            ]
            start = zero.expand(len(routes), -1, -1, -1)
        return RelayPass(self.relay, routes, start)

    def _memory_after(self, packed: Packed) -> list[Memory]:
        if not (self.carried and packed.relay):
            return packed.memory
        ends = zip(packed.memory, packed.relay.end(), strict=True)
        return [state | {"relay": relay} for state, relay in ends]


def _plant(prompts: Sequence[Prompt], forest: Forest, head: Branch) -> list[Branch]:
    """Until the window fills, a prompt's context begins the next one's, and is computed once."""
    branches = []
    later: list[int] = []
    branch = head
    for prompt in reversed(prompts):
        shared = len(prompt.context) if later[: len(prompt.context)] == prompt.context else 0
        branch = forest.add(prompt.ids[shared:], branch.cut(len(head.path) + shared))
        branches.append(branch)
        later = prompt.context
    return branches[::-1]


def _rows_of(spans: Sequence[range], rows: Sequence[int]) -> list[range]:
    return [range(rows[span.start], rows[span.start] + len(span)) for span in spans]


def _turns_before(memory: Memory) -> int:
    return int(memory.get("turns", 0))
