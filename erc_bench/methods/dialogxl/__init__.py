"""DialogXL (Shen et al., 2021): utterance recurrence and dialogue-aware attention."""

from erc_bench.methods.dialogxl.method import DialogXL

__all__ = ["DialogXL"]
