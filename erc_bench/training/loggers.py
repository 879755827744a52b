"""Views of a run. Its files are the record."""

from typing import Literal

from erc_bench.settings import Settings


class LoggerSettings(Settings):
    name: Literal["local"]
