from hypothesis import given, settings
from hypothesis import strategies as st

from erc_bench.data.stream import Batching, Chunk, plan_epoch, scoring_passes

quick = settings(derandomize=True, max_examples=100, deadline=None, database=None)
small = st.integers(1, 5)


def plan(lengths, order="shuffled", lanes=1, turns=4, span=1, seed=0, epoch=0, ranks=1):
    batching = Batching(order=order, lanes=lanes, turns=turns)
    return plan_epoch(lengths, batching, span=span, seed=seed, epoch=epoch, ranks=ranks)


def turns_of(chunks):
    return [(dialogue, turn) for dialogue, start, stop in chunks for turn in range(start, stop)]


@quick
@given(st.lists(st.integers(0, 15)), st.sampled_from(["shuffled", "sorted"]), *[small] * 5)
def test_every_turn_trains_once_in_order_on_one_lane(
    lengths, order, lanes, turns, span, epoch, ranks
):
    steps = plan(lengths, order, lanes, turns, span, 0, epoch, ranks)
    for dialogue, length in enumerate(lengths):
        found = [
            (number, lane, chunk)
            for number, step in enumerate(steps)
            for lane, chunks in enumerate(step)
            for chunk in chunks
            if chunk.dialogue == dialogue
        ]
        assert turns_of(chunk for _, _, chunk in found) == [(dialogue, t) for t in range(length)]
        assert len({lane for _, lane, _ in found}) <= 1
        assert len({number for number, _, _ in found}) == len(found)
        assert all(chunk.start == 0 or (chunk.start + epoch) % span == 0 for _, _, chunk in found)


@quick
@given(st.lists(st.integers(1, 15), min_size=1), small, small)
def test_one_lane_takes_whole_spans_until_it_has_four_targets(lengths, span, epoch):
    *sizes, _ = (len(turns_of(lane)) for (lane,) in plan(lengths, span=span, epoch=epoch))
    assert all(4 <= size < 4 + span for size in sizes)


@quick
@given(st.lists(st.integers(1, 200)), st.integers(1, 20), small)
def test_no_step_is_empty_or_twice_too_large(lengths, lanes, turns):
    for step in plan(lengths, lanes=lanes, turns=turns):
        assert 0 < len(turns_of(chunk for lane in step for chunk in lane)) <= 2 * lanes * turns


def test_an_epoch_does_not_end_on_its_last_few_dialogues():
    lengths = [20 + 37 * number % 90 for number in range(100)]
    for epoch in range(5):
        steps = plan(lengths, lanes=16, turns=2, epoch=epoch)
        assert min(sum(map(bool, step)) for step in steps) >= 12


def test_the_authors_plan_steps_through_fixed_batches_by_turn():
    steps = plan([3, 1, 2, 1], "sorted", lanes=3, turns=1)
    assert [turns_of(chunk for lane in step for chunk in lane) for step in steps] == [
        [(1, 0), (3, 0), (2, 0)],
        [(2, 1)],
        [(0, 0)],
        [(0, 1)],
        [(0, 2)],
    ]
    assert steps == plan([3, 1, 2, 1], "sorted", lanes=3, turns=1, seed=5, epoch=2)


def test_the_shuffle_depends_on_seed_and_epoch():
    lengths = [3] * 20
    assert plan(lengths, seed=1) == plan(lengths, seed=1)
    assert plan(lengths, seed=1) != plan(lengths, seed=2) != plan(lengths, seed=2, epoch=1)


@quick
@given(st.lists(st.lists(st.integers(1, 30))), st.integers(1, 60))
def test_scoring_keeps_order_and_budget(costs, budget):
    passes = list(scoring_passes(enumerate(costs), budget))
    whole = [Chunk(dialogue, 0, len(turns)) for dialogue, turns in enumerate(costs)]
    assert turns_of(chunk for chunks in passes for chunk in chunks) == turns_of(whole)
    for chunks in passes:
        spent = [costs[dialogue][turn] for dialogue, turn in turns_of(chunks)]
        assert sum(spent) <= budget or len(spent) == 1
        assert len({chunk.dialogue for chunk in chunks}) == len(chunks)
