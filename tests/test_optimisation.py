"""Layer-wise rates and averaged weights."""

import pytest
import torch
from safetensors.torch import load_file

from erc_bench.methods.base import Method
from erc_bench.training.composition import configure
from erc_bench.training.run import run
from tests.helpers import assert_close


@pytest.mark.parametrize(
    ("variant", "expected"),
    [
        (("dialogxl", "xlnet"), {"word_embedding": 0.25, "layer.0.": 0.5, "layer.1.": 1}),
        (("dialogxl", "bert"), {"embeddings.": 0.25, "layer.0.": 0.5, "layer.1.": 1}),
        (("diarelay", "qwen3"), {"layers.0.": 0.5, "layers.1.": 1}),
    ],
    ids=str,
)
def test_each_layer_has_half_the_rate_of_the_one_above(subject, variant, expected):
    rates = []
    for decay in (1, 0.5):
        each = subject(*variant, f"optim.layer_decay={decay}")
        method = each.build()
        method.optim = each.job.settings.optim
        groups = method.configure_optimizers().param_groups
        peaks = {parameter: group["peak_lr"] for group in groups for parameter in group["params"]}
        rates.append({name: peaks[p] for name, p in method.named_parameters() if p.requires_grad})
    for name, whole in rates[0].items():
        shares = [share for part, share in expected.items() if part in name]
        (share,) = shares if name.startswith("backbone.") else [1]
        assert rates[1][name] == pytest.approx(share * whole), name


@pytest.mark.parametrize("protocol", ["standard", "diarelay"])
def test_the_saved_weights_are_the_average_and_training_never_sees_it(
    arguments, tmp_path, monkeypatch, protocol
):
    history, update = [], Method._update

    def update_and_note(self, *step):
        update(self, *step)
        history[-1].append(self.classifier[-1].weight.detach().clone())

    monkeypatch.setattr(Method, "_update", update_and_note)
    monkeypatch.setattr("erc_bench.training.scoring.BestEpoch.index", property(last_epoch))
    settings = ["trainer.max_epochs=2", "trainer.limit_train_batches=3", f"protocol={protocol}"]
    settings += [f"results_dir={tmp_path}", "optim.groups.classifier.lr=0.1"]
    for share in (0, 0.5):
        history.append([])
        folder = run(
            configure(arguments("dialogxl", "bert", *settings, f"optim.averaging={share}"))
        )
    plain, averaged = map(torch.stack, history)
    assert torch.equal(plain, averaged)

    expected = plain[:3].mean(0)
    for weight in plain[3:]:
        expected = (2 * expected + weight) / 3
    assert_close(load_file(folder / "model/trained.safetensors")["classifier.3.weight"], expected)


def last_epoch(best):
    return len(best.by_epoch) - 1
