"""The baselines of the DialogXL paper, and the target turn alone."""

from erc_bench.methods.baselines.concatenation import Concatenation
from erc_bench.methods.baselines.segments import SegmentRecurrence
from erc_bench.methods.baselines.utterance import Utterance

__all__ = ["Concatenation", "SegmentRecurrence", "Utterance"]
