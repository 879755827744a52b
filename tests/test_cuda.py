"""A GPU gives what the CPU gives. These tests are skipped where there is none."""

import pytest
import torch

import erc_bench
from erc_bench.checks.subject import Subject, probabilities
from erc_bench.checks.toys import write_toy
from erc_bench.data.module import Split
from erc_bench.data.stream import Chunk
from erc_bench.methods.memory import detached
from erc_bench.training.checkpoints import Checkpoints
from erc_bench.training.composition import configure
from erc_bench.training.run import run
from tests.conftest import MODELS
from tests.helpers import (
    Interrupted,
    assert_close,
    gradients,
    probability_table,
    read_predictions,
    read_result,
    without_dropout,
)

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")

ON_GPU = "trainer.accelerator=cuda"
VARIANTS = [
    *MODELS,
    ("dialogxl", "bert", "model.mem_len=40", "model.role_embeddings=true"),
    ("dialogxl", "qwen3", "model.mem_len=40", "model.turn_bias=true"),
    ("diarelay", "llama", "backbone.activation_checkpointing=true"),
]
BF16 = 0.05  # its rounding, as it shows in a probability or in the gradient's length


@pytest.fixture
def wide(arguments, tokenizer, sample, tmp_path):
    """A subject with heads of the real width. The fused attention kernels take no toy's."""

    def build(model, architecture, *more):
        shape = {"d_model": 384} if architecture == "xlnet" else {"hidden_size": 384}
        if architecture in ("qwen3", "llama"):
            shape["head_dim"] = 64
        folder = write_toy(tmp_path, architecture, tokenizer, initializer_range=0.03, **shape)
        return Subject(configure(arguments(model, architecture, *more)), folder, sample)

    return build


def gradient(method, dialogues):
    """Of a pass that starts from memory, as one vector."""
    split = Split(without_dropout(method), dialogues)
    memory = [{}, {}]
    for start, stop in ((0, 2), (2, 5)):
        chunks = [Chunk(0, start, stop), Chunk(1, start, stop)]
        loss, memory = method.loss(
            split.turns(chunks), [*map(detached, memory)], split.gold(chunks)
        )
    return torch.cat([g.flatten() for g in gradients(loss, method.named_parameters()).values()])


@pytest.mark.parametrize("mixed", [False, True], ids=["float32", "bf16"])
@pytest.mark.parametrize("variant", VARIANTS, ids="-".join)
def test_scores_and_gradients_are_the_cpus(wide, variant, mixed):
    subject = wide(*variant)
    scores = torch.cat(probabilities(subject.build(), subject.dialogues))
    expected = gradient(subject.build(), subject.dialogues)
    tolerance = BF16 if mixed else 1e-4
    trained, method = subject.build().cuda(), subject.build().cuda()
    with torch.autocast("cuda", torch.bfloat16, enabled=mixed):
        actual = gradient(trained, subject.dialogues).cpu()
        for turns in (1, 3, None):
            on_gpu = torch.cat(probabilities(method, subject.dialogues, turns))
            assert_close(on_gpu.cpu(), scores, atol=tolerance)
    assert (actual - expected).norm() < (3 if mixed else 1) * tolerance * expected.norm()


@pytest.mark.parametrize(
    "variant", [*MODELS, ("diarelay", "qwen3", "backbone.quantize=true")], ids="-".join
)
def test_a_model_and_its_conversation_move_between_devices(finished, sample, tmp_path, variant):
    folder = finished(*variant, ON_GPU)
    assert read_result(folder)["config"]["trainer"]["precision"] == "bf16-mixed"
    models = [erc_bench.load(folder, device=device) for device in ("cuda", "cpu")]
    rows = []
    for dialogue in sample.splits["test"]:
        state = None
        for number, turn in enumerate(dialogue.turns):
            chat = models[number % 2].conversation(state)
            rows.append(list(chat.add(turn.speaker, turn.text).probabilities.values()))
            chat.save(state := tmp_path / "state.safetensors")
    assert_close(torch.tensor(rows), probability_table(read_predictions(folder)), atol=BF16)


def test_free_decoding_generates_what_the_cpu_does(wide, monkeypatch):
    subject = wide("diarelay", "qwen3", "model.decoding=free")
    texts = []
    for method in (subject.build(), subject.build().cuda()):
        monkeypatch.setattr(method.tokenizer, "decode", lambda ids: texts.append(ids) or "")
        probabilities(method, subject.dialogues[1:2])
    assert all(texts)
    assert texts[:5] == texts[5:]


@pytest.mark.parametrize(
    "variant", [MODELS[0], ("dialogxl", "bert"), (*MODELS[1], "backbone.quantize=true")], ids=str
)
def test_a_deterministic_run_resumes_exactly(arguments, tmp_path, monkeypatch, request, variant):
    request.addfinalizer(lambda: torch.use_deterministic_algorithms(False))
    settings = [*variant, ON_GPU, "trainer.deterministic=true", "trainer.max_epochs=2"]
    settings += ["optim.lanes=2", "optim.turns=3", "trainer.limit_train_batches=3"]
    unbroken, broken = (
        configure(arguments(*settings, "checkpoint.every_steps=2", f"results_dir={tmp_path / x}"))
        for x in "ab"
    )
    save = Checkpoints._save_if_due

    def save_and_break(self, trainer):
        save(self, trainer)
        if trainer.global_step == 4:
            raise Interrupted

    with monkeypatch.context() as patch, pytest.raises(Interrupted):
        patch.setattr(Checkpoints, "_save_if_due", save_and_break)
        run(broken)
    assert read_result(resumed := run(broken))["resumed_from_step"] == 4
    assert read_predictions(resumed) == read_predictions(run(unbroken))
