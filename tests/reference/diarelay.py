"""DiaRelay a prompt at a time, straight from the paper's equations, on a stock model.

It borrows the weights of the method under test, and none of its code.
"""

from functools import partial

import torch
from peft import LoraConfig, inject_adapter_in_model
from transformers import AutoModelForCausalLM


class PlainRelay:
    def __init__(self, method, folder, relay=None, window=4):
        self.tokenizer, self.labels = method.tokenizer, method.labels.names
        self.settings, self.window = relay, window
        self.model = AutoModelForCausalLM.from_pretrained(folder, attn_implementation="eager")
        lora = LoraConfig(r=32, lora_alpha=128, target_modules="all-linear")
        inject_adapter_in_model(lora, self.model).eval()

        self.weights = {}  # by the method's names
        for name, weight in method.trained_weights().items():
            if name.startswith("backbone."):
                stock = name.removeprefix("backbone.").replace("self_attn.attention", "self_attn")
                self.weights[name] = self.model.get_parameter(stock)
                self.weights[name].data.copy_(weight)
            else:
                self.weights[name] = weight.clone().requires_grad_()

        layers = self.model.model.layers
        self.adapted = [layers[i] for i in relay.layers or range(len(layers))] if relay else []
        for number, layer in enumerate(self.adapted):
            layer.input_layernorm.register_forward_hook(partial(self._read_and_write, number))
            layer.self_attn.q_proj.register_forward_hook(partial(self._correct, "dq"))
            layer.self_attn.o_proj.register_forward_hook(partial(self._correct, "do"))

    def prompt(self, turns, target):
        """The whole prompt's tokens, and the tokens of each line's text."""
        shown = turns[max(0, target - self.window) : target + 1]
        system = (
            "### You are an expert at analyzing the emotion of utterances among speakers in a "
            "conversation.\n### Given the following conversation as a context"
        )
        places = []
        for turn in shown:
            system += f"\n {turn.speaker}: {turn.text}"
            size = len(turn.text) or len(f" {turn.speaker}: ")
            places.append((len(system) - size, len(system)))
        user = (
            f"Based on above conversation, which emotional label of {shown[-1].speaker} "
            f"in the utterance '{shown[-1].text}'."
        )
        messages = [{"role": "system", "content": system}, {"role": "user", "content": user}]
        text = self.tokenizer.apply_chat_template(
            messages, add_generation_prompt=True, tokenize=False
        )
        tokens = self.tokenizer(text, add_special_tokens=False, return_offsets_mapping=True)
        shift = text.index("### You")
        offsets = [(start - shift, stop - shift) for start, stop in tokens["offset_mapping"]]
        spans = [
            [i for i, (start, stop) in enumerate(offsets) if start < last and stop > first]
            for first, last in places
        ]
        return tokens["input_ids"], spans

    def answer(self, label):
        return self.tokenizer.encode(f"{label}<|im_end|>", add_special_tokens=False)

    def run(self, turns, read, epoch=0):
        """`read(turn, prompt ids)` for each turn, and the final R of each layer."""
        rank = self.settings.rank if self.settings else 0
        self.memory = [torch.zeros(rank, rank) for _ in self.adapted]
        results = []
        for target, turn in enumerate(turns):
            ids, self.spans = self.prompt(turns, target)
            if self.settings and (target + epoch) % (self.settings.gradient_span or 1) == 0:
                self.memory = [relay.detach() for relay in self.memory]
            self.written = list(self.memory)
            results.append(read(turn, ids))
            self.memory = self.written
        return results, self.memory

    def logits(self, ids, answer):
        """The logits from which each token of `answer` is predicted."""
        return self.model(torch.tensor([ids + answer[:-1]])).logits[0, len(ids) - 1 :]

    def loss(self, turn, ids):
        answer = self.answer(turn.label or self.labels[0])
        nll = -self.logits(ids, answer).log_softmax(-1)[range(len(answer)), answer].sum()
        return nll if turn.label else 0 * nll

    def probabilities(self, turn, ids):
        """Each token is chosen among those that continue some label."""
        answers, result = [self.answer(label) for label in self.labels], []
        for answer in answers:
            probability = 1.0
            for position, logits in enumerate(self.logits(ids, answer)):
                allowed = {
                    other[position] for other in answers if other[:position] == answer[:position]
                }
                probability *= logits[answer[position]].exp() / logits[list(allowed)].exp().sum()
            result.append(probability)
        return torch.stack(result)

    def generate(self, turn, ids):
        generated = []
        while len(generated) < 10:
            token = int(self.model(torch.tensor([ids + generated])).logits[0, -1].argmax())
            if token == self.tokenizer.eos_token_id:
                break
            generated.append(token)
        return generated

    def _read_and_write(self, number, module, inputs, hidden):
        def weight(name):
            return self.weights[f"relay.{number}.{name}"]

        def norm_tanh(vector):
            return torch.tanh(vector) / torch.tanh(vector).norm()

        def write(relay, u):
            k, v = norm_tanh(weight("to_key.weight") @ u), weight("to_value.weight") @ u
            beta = torch.sigmoid(weight("to_gate.weight") @ u + weight("to_gate.bias"))
            error = v - relay @ k if self.settings.error_correction else v
            return torch.diag(1 - beta) @ relay + torch.diag(beta) @ torch.outer(error, k)

        *earlier, u = (hidden[0, span].mean(0) for span in self.spans)
        relay = self.memory[number]
        if self.settings.scope == "window":
            relay = torch.zeros_like(relay)
            for line in earlier:
                relay = write(relay, line)
        scale, self.corrections = self.settings.scale / self.settings.rank, {"dq": 0, "do": 0}
        if self.settings.query_correction:
            address = norm_tanh(weight("to_value.weight") @ u)
            self.corrections["dq"] = scale * weight("p_query") @ relay.T @ address
        if self.settings.output_correction:
            address = norm_tanh(weight("to_query.weight") @ u)
            self.corrections["do"] = scale * weight("p_output") @ relay @ address
        self.written[number] = write(relay, u)

    def _correct(self, name, module, inputs, output):
        on_target = torch.zeros(output.shape[1], 1)
        on_target[self.spans[-1]] = 1
        return output + on_target * self.corrections[name]
