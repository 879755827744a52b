"""DiaRelay (Zhou et al., 2026): a prompted language model with a constant-size dialogue memory."""

from erc_bench.methods.diarelay.method import DiaRelay, LoraOnly

__all__ = ["DiaRelay", "LoraOnly"]
