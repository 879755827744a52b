"""What is timed against what."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any, NamedTuple

from benchmarks import loop, ours, settings
from benchmarks.dialogxl_loop import DialogXLLoop
from benchmarks.diarelay_loop import DiaRelayLoop
from benchmarks.work import Timed, Work

Side = Callable[[Work], Timed]
WIDE = 32  # dialogues in a careful user's batch


class Line(NamedTuple):
    """A row of the table, and the sides that it sets against the paper's procedure."""

    title: str
    targets: tuple[float, float]  # on 2 CPU cores, and on a GPU
    ours: str = "ours"
    careful: str = "careful"


@dataclass(frozen=True)
class Contest:
    name: str
    data: str
    batches: int  # of the DialogXL authors' size, on a CPU
    sides: dict[str, Side]
    lines: list[Line]
    method: dict[str, Any] = field(default_factory=lambda: settings.DIARELAY)

    @property
    def training(self) -> bool:
        return self.name.endswith("epoch")

    @property
    def on_decoder(self) -> bool:
        return "relay" in self.method


def _scoring(kind: type[loop.Loop], papers_batch: int, wide: int = WIDE) -> dict[str, Side]:
    return {
        "ours": ours.score,
        "paper": partial(loop.score, kind=kind, careful=False, batch_size=papers_batch),
        "careful": partial(loop.score, kind=kind, careful=True, batch_size=wide),
    }


def _training(model: str, recipe: str) -> Side:
    return partial(ours.train, optim=settings.RATES | settings.BATCHING[model, recipe])


def _without_relay(side: Side, work: Work) -> Timed:
    return Timed(side(replace(work, settings=settings.LORA_ONLY)).seconds)


_dialogxl = partial(loop.train, kind=DialogXLLoop)
_diarelay = partial(loop.train, kind=DiaRelayLoop)

CONTESTS = [
    Contest(
        "dialogxl-meld",
        "meld",
        5,
        _scoring(DialogXLLoop, settings.AUTHORS_BATCH["meld"]),
        [Line("DialogXL, scoring MELD", (10, 20))],
        settings.DIALOGXL["meld"],
    ),
    Contest(
        "dialogxl-iemocap",
        "iemocap",
        1,
        _scoring(DialogXLLoop, settings.AUTHORS_BATCH["iemocap"]),
        [Line("DialogXL, scoring IEMOCAP", (15, 20))],
        settings.DIALOGXL["iemocap"],
    ),
    Contest(
        "dialogxl-epoch",
        "meld",
        3,
        {
            "ours": _training("dialogxl", "fast"),
            "ours, paper": _training("dialogxl", "paper"),
            "paper": partial(_dialogxl, careful=False, batch_size=4),
            "careful": partial(_dialogxl, careful=True, batch_size=WIDE),
            "careful, paper": partial(_dialogxl, careful=True, batch_size=4),
        },
        [
            Line("DialogXL, an epoch, recipe=fast", (10, 20)),
            Line("DialogXL, an epoch, recipe=paper", (2, 2), "ours, paper", "careful, paper"),
        ],
        settings.DIALOGXL["meld"],
    ),
    Contest(
        "dialogxl-live",
        "meld",
        2,
        _scoring(DialogXLLoop, 1, wide=1) | {"ours": ours.live},
        [Line("DialogXL, a live turn", (3, 2))],
        settings.DIALOGXL["meld"],
    ),
    Contest(
        "diarelay-meld",
        "meld",
        2,
        _scoring(DiaRelayLoop, 1) | {"no relay": partial(_without_relay, ours.score)},
        [Line("DiaRelay, scoring MELD", (4, 8))],
    ),
    Contest(
        "diarelay-epoch",
        "meld",
        1,
        {
            "ours": _training("diarelay", "paper"),
            "paper": partial(_diarelay, careful=False, batch_size=1, targets=4),
            "careful": partial(_diarelay, careful=True, batch_size=2, targets=4),
            "no relay": partial(_without_relay, _training("diarelay", "paper")),
        },
        [Line("DiaRelay, an epoch, recipe=paper", (1.5, 2.5))],
    ),
]
