"""DiaRelay a turn at a time, on a stock model with peft's LoRA and the relay in hooks.

The paper's procedure takes one prompt at a time and generates its label. A careful user pads a
prompt from each of many dialogues into a batch, merges LoRA for scoring, reads the label from one
position, and computes no logits that go unread.
"""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any, cast

import torch
from peft import LoraConfig, get_peft_model
from safetensors.torch import load_file
from torch import Tensor, nn
from torch.nn import functional as F
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModelForCausalLM, AutoTokenizer

from benchmarks.loop import Loop, abreast
from benchmarks.work import Work
from erc_bench.dialogue import Dialogue
from erc_bench.methods.backbones.loading import keep_gradients_right, weight_options
from erc_bench.methods.diarelay.prompt import Prompt, Prompter
from erc_bench.methods.diarelay.relay import Relay, RelaySettings, transition


class DiaRelayLoop(Loop):
    def __init__(self, work: Work, careful: bool) -> None:
        super().__init__(work, careful)
        settings, lora = work.settings["model"], work.backbone.lora
        relay = RelaySettings.parse(work.settings["relay"])
        assert lora and relay.gradient_span
        self.span, self.rank = relay.gradient_span, relay.rank
        self.prompter = Prompter(
            AutoTokenizer.from_pretrained(work.folder),
            work.labels.names,
            settings["context_window"],
            settings["max_tokens"],
        )
        options = weight_options(work.backbone.quantize, work.device, work.dtype)
        self.backbone = AutoModelForCausalLM.from_pretrained(work.folder, **options)
        keep_gradients_right(self.backbone)
        config = LoraConfig(
            r=lora.rank,
            lora_alpha=lora.alpha,
            lora_dropout=lora.dropout,
            target_modules="all-linear",
        )
        self._merge = get_peft_model(self.backbone, config).merge_adapter

        self.relay = nn.ModuleList()
        for number, layer in enumerate(self.backbone.model.layers):
            q_proj = layer.self_attn.q_proj
            self.relay.append(Relay(q_proj.in_features, q_proj.out_features, relay))
            q_proj.register_forward_hook(partial(self._read_and_write, number))
            layer.self_attn.o_proj.register_forward_hook(self._correct_output)
        weights = load_file(work.added_weights)
        stock = {name.replace("self_attn.attention", "self_attn"): w for name, w in weights.items()}
        self.load_state_dict(stock, strict=False)
        self.to(work.device)

    def eval(self) -> "DiaRelayLoop":
        if self.careful and not self.work.backbone.quantize:
            self._merge()
        return super().eval()

    def probabilities(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        # The tokenizer is made so that each label is one token, the fewest that can be generated.
        first_tokens = [answer[0] for answer in self.prompter.answers]
        for prompts in self._prompts(batch):
            inputs = self._inputs(prompts, [[]] * len(prompts))
            with self.work.autocast():
                if self.careful:
                    logits = self.backbone(**inputs, logits_to_keep=1, use_cache=False).logits[:, 0]
                else:  # random weights never stop, so stop where a trained model would
                    count = min(map(len, self.prompter.answers))
                    logits = self.backbone.generate(
                        inputs["input_ids"],
                        attention_mask=inputs["attention_mask"],
                        do_sample=False,
                        min_new_tokens=count,
                        max_new_tokens=count,
                        output_logits=True,
                        return_dict_in_generate=True,
                    ).logits[0]
            yield logits[:, first_tokens].float().softmax(-1)

    def losses(self, batch: Sequence[Dialogue]) -> Iterator[Tensor]:
        answer_of = dict(zip(self.work.labels.names, self.prompter.answers, strict=True))
        for turns, prompts in zip(abreast(batch), self._prompts(batch), strict=True):
            answers = [answer_of[turn.label or ""] for turn in turns]
            wanted = self._padded(answers, -100)
            inputs = self._inputs(prompts, [answer[:-1] for answer in answers])
            kept = wanted.shape[1] if self.careful else 0  # 0 keeps all
            with self.work.autocast():
                logits = self.backbone(**inputs, logits_to_keep=kept, use_cache=False).logits
            yield F.cross_entropy(logits[:, -wanted.shape[1] :].float().mT, wanted, reduction="sum")

    def _prompts(self, batch: Sequence[Dialogue]) -> Iterator[list[Prompt]]:
        prompts = [self.prompter.prompts(self.prompter.encode(d.turns)) for d in batch]
        zero = torch.zeros(len(batch), self.rank, self.rank, device=self.work.device)
        self.memory = [zero] * len(self.relay)
        for number in range(len(prompts[0])):
            if number % self.span == 0:
                self.memory = [relay.detach() for relay in self.memory]
            yield [each[number] for each in prompts if number < len(each)]

    def _inputs(self, prompts: list[Prompt], endings: Sequence[list[int]]) -> dict[str, Tensor]:
        head = self.prompter.head
        rows = [head + prompt.ids + end for prompt, end in zip(prompts, endings, strict=True)]
        on_target = [
            [int(place - len(head) in prompt.spans[-1]) for place in range(len(row))]
            for prompt, row in zip(prompts, rows, strict=True)
        ]
        self.on_target = self._padded(on_target, 0)[..., None]
        real = self._padded([[1] * len(row) for row in rows], 0)
        positions = (real.cumsum(1) - 1).clamp(min=0)
        return {
            "input_ids": self._padded(rows, 0),
            "attention_mask": real,
            "position_ids": positions,
        }

    def _padded(self, rows: Sequence[list[int]], value: int) -> Tensor:
        padded = pad_sequence([*map(torch.tensor, rows)], True, value, padding_side="left")
        return padded.to(self.work.device)

    def _read_and_write(self, number: int, _: Any, inputs: tuple[Tensor], query: Tensor) -> Tensor:
        if query.shape[1] == 1:  # a token being generated
            return query
        relay, before = cast(Relay, self.relay[number]), self.memory[number][: len(query)]
        with torch.autocast(query.device.type, enabled=False):
            turn = relay.projection(
                (inputs[0].float() * self.on_target).sum(1) / self.on_target.sum(1)
            )
            dq, self.do = relay.dual_axis_read(before, turn)
            self.memory[number] = transition(before, turn.key, turn.value, turn.gate)
        return self._corrected(query, dq)

    def _correct_output(self, _: Any, __: Any, output: Tensor) -> Tensor:
        return output if output.shape[1] == 1 else self._corrected(output, self.do)

    def _corrected(self, states: Tensor, correction: Tensor | None) -> Tensor:
        assert correction is not None
        return states + (self.on_target * correction[:, None]).to(states.dtype)
