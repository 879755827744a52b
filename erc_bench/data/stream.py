"""Which turns go through the model together: plans for training steps and for passes."""

import math
import random
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from pydantic import PositiveInt

from erc_bench.settings import Settings


class Chunk(NamedTuple):
    """Turns `start` to `stop - 1` of a dialogue."""

    dialogue: int
    start: int
    stop: int


Step = list[list[Chunk]]  # what each lane gives to one optimiser step


class Batching(Settings):
    # shuffled: a lane that ends a dialogue takes the next from the epoch's shuffled queue.
    # sorted: fixed batches of dialogues of like length, and no lane is refilled.
    order: Literal["shuffled", "sorted"]
    lanes: PositiveInt  # on each device
    turns: PositiveInt  # that a lane gives to a step, rounded up to whole gradient spans


def places(chunks: Iterable[Chunk]) -> list[tuple[int, int]]:
    """The dialogue and number of each turn of `chunks`, in the order that they are scored in."""
    return [(dialogue, turn) for dialogue, start, stop in chunks for turn in range(start, stop)]


def starts_span(turn: int, span: int, epoch: int) -> bool:
    """Whether a gradient span starts at this turn. Boundaries shift by one each epoch."""
    return (turn + epoch) % span == 0


def plan_epoch(
    lengths: Sequence[int], batching: Batching, *, span: int, seed: int, epoch: int, ranks: int
) -> list[Step]:
    """Every turn once, in spoken order within its dialogue, cut only between spans."""
    lanes = batching.lanes * ranks
    dialogues = [Chunk(index, 0, length) for index, length in enumerate(lengths) if length]

    def steps(queues: list[deque[Chunk]]) -> Iterator[Step]:
        return _abreast([_lane(queue, batching.turns, span, epoch) for queue in queues])

    if batching.order == "shuffled":
        random.Random(f"{seed}/{epoch}").shuffle(dialogues)
        return _ending_together(steps([deque(dialogues)] * lanes))  # all lanes share one queue
    dialogues.sort(key=lambda dialogue: dialogue.stop)
    batches = (dialogues[first : first + lanes] for first in range(0, len(dialogues), lanes))
    return [step for batch in batches for step in steps([deque([each]) for each in batch])]


def _lane(queue: deque[Chunk], turns: int, span: int, epoch: int) -> Iterator[list[Chunk]]:
    taken: list[Chunk] = []
    count = 0
    while queue:
        for piece in spans(queue.popleft(), span, epoch):
            _append(taken, piece)
            count += piece.stop - piece.start
            if count >= turns:
                yield taken
                taken, count = [], 0
    if taken:
        yield taken


def _abreast(lanes: list[Iterator[list[Chunk]]]) -> Iterator[Step]:
    while any(step := [next(lane, []) for lane in lanes]):
        yield step


def _ending_together(steps: Iterable[Step]) -> list[Step]:
    """Spread each lane evenly over the epoch: a long one doubles up, and a short one sits out.

    An epoch would otherwise end on the last dialogue or two, and dev be scored with their bias.
    """
    lanes = [list(filter(None, lane)) for lane in zip(*steps, strict=True)]
    count = math.ceil(sum(map(len, lanes)) / max(len(lanes), 1))
    evened: list[Step] = [[[] for _ in lanes] for _ in range(count)]
    for index, lane in enumerate(lanes):
        for number, chunks in enumerate(lane):
            # Short lanes sit out at different steps, as each has its own offset.
            step = (number * len(lanes) + index) * count // (len(lane) * len(lanes))
            for chunk in chunks:
                _append(evened[step][index], chunk)
    return evened


def spans(chunk: Chunk, span: int = 1, epoch: int = 0) -> Iterator[Chunk]:
    """Cut a chunk wherever a gradient span starts."""
    start = chunk.start
    for turn in range(chunk.start + 1, chunk.stop + 1):
        if turn == chunk.stop or starts_span(turn, span, epoch):
            yield Chunk(chunk.dialogue, start, turn)
            start = turn


def fill_passes(pieces: Iterable[tuple[Chunk, int]], budget: int) -> Iterator[list[Chunk]]:
    """Group pieces, given with their costs, into passes of at most `budget` tokens.

    Order is kept and no piece is cut, so one that costs more than the budget goes alone.
    """
    chunks: list[Chunk] = []
    spent = 0
    for piece, cost in pieces:
        if chunks and spent + cost > budget:
            yield chunks
            chunks, spent = [], 0
        _append(chunks, piece)
        spent += cost
    if chunks:
        yield chunks


def scoring_passes(
    costs: Iterable[tuple[int, Sequence[int]]], budget: int
) -> Iterator[list[Chunk]]:
    """Passes over whole dialogues, each given as its index and the cost of its turns."""
    turns = (
        (Chunk(dialogue, turn, turn + 1), cost)
        for dialogue, turn_costs in costs
        for turn, cost in enumerate(turn_costs)
    )
    return fill_passes(turns, budget)


def _append(chunks: list[Chunk], piece: Chunk) -> None:
    if chunks and chunks[-1].dialogue == piece.dialogue:
        chunks[-1] = chunks[-1]._replace(stop=piece.stop)
    else:
        chunks.append(piece)
