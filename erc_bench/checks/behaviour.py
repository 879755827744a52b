"""The promises of `Method`, each as a function that says whether a subject keeps it."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import torch
from pytorch_lightning.callbacks import LambdaCallback
from torch import Tensor, nn

from erc_bench.checks.subject import Subject, probabilities
from erc_bench.data.module import Batch
from erc_bench.data.stream import places
from erc_bench.dialogue import Dialogue, Turn
from erc_bench.training.fitting import Fitting

TOLERANCE = 1e-4
_OTHER_TURN = Turn("Somebody", "No! This is not what was said here at all, is it?")


def chunk_length_changes_no_score(subject: Subject) -> bool:
    method = subject.build()
    whole = probabilities(method, subject.dialogues)
    return all(_same(whole, probabilities(method, subject.dialogues, n)) for n in (1, 3))


def batch_companions_change_no_score(subject: Subject) -> bool:
    method = subject.build()
    alone = [probabilities(method, [dialogue], 3)[0] for dialogue in subject.dialogues]
    return _same(alone, probabilities(method, subject.dialogues, 3))


def dialogue_order_changes_no_score(subject: Subject) -> bool:
    forwards = probabilities(subject.build(), subject.dialogues)
    method = subject.build()
    backwards = [probabilities(method, subject.dialogues[::-1])[::-1] for _ in range(2)]
    return all(_same(forwards, scores) for scores in backwards)


def later_turns_change_no_score(subject: Subject) -> bool:
    method, dialogue = subject.build(), subject.dialogues[0]
    (full,) = probabilities(method, [dialogue])
    (cut,) = probabilities(method, [dialogue._replace(turns=dialogue.turns[:6])])
    (changed,) = probabilities(method, [_with_other_turn(dialogue, 6)])
    return _same([cut, changed[:6]], [full[:6], full[:6]])


def earlier_turns_matter_only_if_it_uses_context(subject: Subject) -> bool:
    method, dialogue = subject.build(), subject.dialogues[0]
    (before,) = probabilities(method, [dialogue])
    (after,) = probabilities(method, [_with_other_turn(dialogue, 1)])
    return _same([before[2:]], [after[2:]]) != method.uses_context


def validation_leaves_training_alone(subject: Subject) -> bool:
    interrupted = subject.fitting()
    interrupted.trainer.val_check_interval = 1  # after every step, with dialogues still open
    return _same(_last_weights(subject.fitting()), _last_weights(interrupted), tolerance=0)


def the_seed_decides_the_result(subject: Subject) -> bool:
    first, again, other = (_last_weights(subject.fitting(seed=seed)) for seed in (1, 1, 2))
    return _same(first, again, tolerance=0) and not _same(first, other, tolerance=0)


def dropout_is_on_in_training(subject: Subject) -> bool:
    modes: list[bool] = []

    def note_modes(trainer: Any, method: nn.Module, *_: Any) -> None:
        modes.extend(module.training for module in method.modules())

    subject.fitting(LambdaCallback(on_train_batch_start=note_modes)).fit()
    return bool(modes) and all(modes)


def every_turn_trains_once_an_epoch(subject: Subject) -> bool:
    trained: Counter[tuple[int, int, int]] = Counter()

    def count(trainer: Any, method: Any, outputs: Any, batch: Batch, index: int) -> None:
        trained.update((trainer.current_epoch, *place) for place in places(batch.chunks))

    subject.fitting(LambdaCallback(on_train_batch_end=count)).fit()
    turns = sum(len(dialogue.turns) for dialogue in subject.dialogues)
    return len(trained) == 2 * turns and set(trained.values()) == {1}


def the_token_budget_changes_no_gradient(subject: Subject) -> bool:
    def gradients(token_budget: int) -> list[Tensor]:
        seen: list[Tensor] = []

        def keep(trainer: Any, method: nn.Module, optimizer: Any) -> None:
            seen.extend(p.grad.clone() for p in method.parameters() if p.grad is not None)
            optimizer.zero_grad()  # with the weights held still, rounding cannot build up

        callback = LambdaCallback(on_before_optimizer_step=keep)
        fitting = subject.fitting(callback, token_budget=token_budget)
        for module in fitting.method.modules():
            if isinstance(module, nn.Dropout):
                module.p = 0.0
        fitting.fit()
        return seen

    return _same(gradients(1), gradients(10**6))


def test_labels_change_no_weight_or_prediction(subject: Subject) -> bool:
    names = subject.corpus.labels.names
    following = dict(zip(names, names[1:] + names[:1], strict=True))

    def scrambled(dialogue: Dialogue) -> Dialogue:
        turns = (turn._replace(label=following.get(turn.label or "")) for turn in dialogue.turns)
        return dialogue._replace(turns=tuple(turns))

    def outcome(test: list[Dialogue]) -> tuple[Iterable[Tensor], list[Any]]:
        fitting = subject.fitting(test=test)
        fitting.fit()
        fitting.test()
        predictions = [(turn.predicted, turn.probabilities) for turn in fitting.scorer.turns]
        return fitting.method.trained_weights().values(), predictions

    true, false = outcome(subject.dialogues), outcome([*map(scrambled, subject.dialogues)])
    return _same(true[0], false[0], tolerance=0) and true[1] == false[1]


CHECKS: tuple[Callable[[Subject], bool], ...] = (
    chunk_length_changes_no_score,
    batch_companions_change_no_score,
    dialogue_order_changes_no_score,
    later_turns_change_no_score,
    earlier_turns_matter_only_if_it_uses_context,
    validation_leaves_training_alone,
    the_seed_decides_the_result,
    dropout_is_on_in_training,
    every_turn_trains_once_an_epoch,
    the_token_budget_changes_no_gradient,
    test_labels_change_no_weight_or_prediction,
)


def _same(first: Iterable[Tensor], second: Iterable[Tensor], tolerance: float = TOLERANCE) -> bool:
    pairs = zip(first, second, strict=True)
    return all(torch.allclose(one, other, rtol=0, atol=tolerance) for one, other in pairs)


def _with_other_turn(dialogue: Dialogue, index: int) -> Dialogue:
    turns = dialogue.turns
    return dialogue._replace(turns=(*turns[:index], _OTHER_TURN, *turns[index + 1 :]))


def _last_weights(fitting: Fitting) -> Iterable[Tensor]:
    fitting.trainer.fit(fitting.method, datamodule=fitting.data)
    return fitting.method.trained_weights().values()
