"""`model=utterance`: the target turn alone, which shows what context is worth."""

from typing import ClassVar

from erc_bench.methods.dialogxl.recurrent import TurnClassifier, TurnSettings


class Utterance(TurnClassifier):
    settings_groups: ClassVar = {"model": TurnSettings}
    backbone_kinds = ("xlnet", "encoder")
    gradient_span = 1
    uses_context = False
