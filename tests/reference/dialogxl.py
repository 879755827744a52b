"""DialogXL a turn at a time, as the paper tells it. It shares no code with the fast path.

A turn is `(ids, speaker)`. Memory is a list of `(turn number, speaker, a state for each layer)`,
one entry a token. It is detached at the start of every `chunk_turns` turns.
"""

import torch
from transformers.models.llama.modeling_llama import rotate_half


def run_dialogue(step, turns, heads, local_window, mem_len, chunk_turns, readout_first=True):
    """Each turn's read-out state. `step` is one of the three below, bound to its model."""
    memory, readouts = [], []
    for number, (ids, speaker) in enumerate(turns):
        if number % chunk_turns == 0:
            memory = [(turn, who, states.detach()) for turn, who, states in memory]
        visible = torch.ones(len(heads), 1, len(memory) + len(ids), dtype=torch.bool)
        for head, kind in enumerate(heads):
            for column, (turn, who, _) in enumerate(memory):
                visible[head, 0, column] = {
                    "local": number - turn <= local_window,
                    "global": True,
                    "speaker": who == speaker,
                    "listener": who != speaker,
                }[kind]
        mask = torch.zeros(visible.shape).masked_fill(~visible, -1e30)
        past = torch.stack([states for _, _, states in memory], 1) if memory else None
        turns_back = [number - turn for turn, _, _ in memory]

        hidden, stored = step(torch.tensor(ids), past, mask, turns_back)

        readouts.append(hidden[0 if readout_first else -1])
        kept = range(1, len(ids)) if readout_first else range(1, len(ids) - 1)
        memory = (memory + [(number, speaker, stored[:, i]) for i in kept])[-mem_len:]
    return torch.stack(readouts)


def xlnet_step(model, ids, past, mask, turns_back):
    """The stock layers, whose own shift gives the distances. A layer's memory is its input."""
    positions = model.relative_positional_encoding(len(ids), mask.shape[-1], bsz=1)
    masked = (mask < 0).float().expand(-1, len(ids), -1).permute(1, 2, 0)[:, :, None]
    hidden, inputs = model.word_embedding(ids)[:, None], []
    for index, layer in enumerate(model.layer):
        inputs.append(hidden[:, 0])
        mems = None if past is None else past[index][:, None]
        hidden = layer(hidden, None, masked, None, positions, None, mems=mems)[0]
    return hidden[:, 0], torch.stack(inputs)


def bert_step(model, turn_bias, ids, past, mask, turns_back):
    hidden, stored = model.embeddings(input_ids=ids[None])[0], []
    for index, layer in enumerate(model.encoder.layer):
        own = layer.attention.self
        query, key, value = (
            project(hidden).view(len(ids), len(mask), -1)
            for project in (own.query, own.key, own.value)
        )
        stored.append(torch.stack([key, value], 1))
        key, value = _after(past, index, stored[-1])
        bias = [turn_bias[index, min(back, 12) - 1] for back in turns_back]
        bias = torch.stack(bias + [torch.zeros(len(mask))] * len(ids), 1)[:, None]
        hidden = layer.attention.output(_attend(query, key, value, mask + bias), hidden)
        hidden = layer.output(layer.intermediate(hidden), hidden)
    return hidden, torch.stack(stored)


def decoder_step(model, ids, past, mask, turns_back):
    """The turn's first token is blind to memory, and its text goes on where memory ends."""
    hidden, stored = model.embed_tokens(ids), []
    count, remembered = mask.shape[-1], len(turns_back)
    positions = torch.tensor([[*range(1, remembered + 1), *range(remembered, count)]])
    cos, sin = (part[0, :, None] for part in model.rotary_emb(hidden, positions))
    causal = torch.full((count, count), -1e30).triu(1)[-len(ids) :]
    causal[0, :remembered] = -1e30
    if window := getattr(model.config, "sliding_window", None):
        causal[positions[0, -len(ids) :, None] - positions >= window] = -1e30
    for index, layer in enumerate(model.layers):
        own, normed = layer.self_attn, layer.input_layernorm(hidden)
        query, key, value = (
            project(normed).view(len(ids), -1, own.head_dim)
            for project in (own.q_proj, own.k_proj, own.v_proj)
        )
        if hasattr(own, "q_norm"):
            query, key = own.q_norm(query), own.k_norm(key)
        stored.append(torch.stack([key, value], 1))
        key, value = _after(past, index, stored[-1])
        query = query * cos[-len(ids) :] + rotate_half(query) * sin[-len(ids) :]
        key = key * cos + rotate_half(key) * sin
        key, value = (part.repeat_interleave(own.num_key_value_groups, 1) for part in (key, value))
        hidden = hidden + own.o_proj(_attend(query, key, value, mask + causal))
        hidden = hidden + layer.mlp(layer.post_attention_layernorm(hidden))
    return model.norm(hidden), torch.stack(stored)


def _after(past, layer, own):
    return (own if past is None else torch.cat([past[layer], own])).unbind(1)


def _attend(query, key, value, mask):
    scores = torch.einsum("ihd,jhd->hij", query, key) / query.shape[-1] ** 0.5 + mask
    return torch.einsum("hij,jhd->ihd", scores.softmax(-1), value).flatten(1)
