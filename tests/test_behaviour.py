"""The one suite that every method passes."""

import pytest

from erc_bench.checks.behaviour import CHECKS
from tests.conftest import MODELS

VARIANTS = [
    *MODELS,
    ("dialogxl", "bert", "model.mem_len=40"),
    ("dialogxl", "llama", "model.mem_len=40", "model.role_embeddings=true"),
    ("utterance", "xlnet", "recipe=paper"),
]


@pytest.mark.parametrize("check", CHECKS, ids=lambda check: check.__name__)
@pytest.mark.parametrize("variant", VARIANTS, ids="-".join)
def test_method_keeps_the_contract(subject, variant, check):
    assert check(subject(*variant))
