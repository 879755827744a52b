"""Every config composes, and a setting that would do nothing is an error."""

from itertools import cycle, product

import pytest
from hydra import compose, initialize_config_dir
from hydra.core.override_parser.overrides_parser import OverridesParser

from erc_bench.errors import UserError
from erc_bench.methods.optimisation import rate_factor
from erc_bench.settings import CONF
from erc_bench.training.composition import configure
from erc_bench.training.plan import checked_outline
from erc_bench.training.run import run


@pytest.mark.parametrize(
    ("overrides", "backbone", "recipe"),
    [
        ("model=dialogxl", "xlnet-base", "paper"),
        ("model=dialogxl backbone=bert-base", "bert-base", "fast"),
        ("model=dialogxl backbone=qwen3-8b", "qwen3-8b", "fast"),
        ("model=dialogxl backbone=minilm recipe=paper", "minilm", "paper"),
        ("model=bert", "bert-base", "paper"),
        ("model=window_local backbone=qwen3-4b", "qwen3-4b", "paper"),
        ("model=diarelay backbone=smollm2-135m", "smollm2-135m", "fast"),
    ],
)
def test_the_recipe_is_paper_on_a_papers_own_backbone(overrides, backbone, recipe):
    job = configure(overrides.split())
    assert (job.settings.backbone.name, job.settings.recipe) == (backbone, recipe)
    assert job.settings.backbone.quantize == backbone.startswith("qwen3")
    assert job.overrides == {}


@pytest.mark.parametrize(("data", "epochs"), [("meld", 3), ("iemocap", 8)])
def test_diarelays_defaults_are_table_s6(data, epochs):
    config = configure(["model=diarelay", f"data={data}", "protocol=diarelay"]).described()
    optim = config["optim"]
    assert config["backbone"]["lora"] == {"rank": 32, "alpha": 128, "dropout": 0.05}
    assert (config["backbone"]["name"], config["backbone"]["quantize"]) == ("qwen3-8b", True)
    assert [config["relay"][name] for name in ("rank", "scale", "gradient_span")] == [8, 16, 2]
    assert (optim["lr"], optim["schedule"], optim["warmup"]) == (3e-4, "linear", 0.03)
    assert optim["groups"]["relay"] == {"lr": 2e-4, "schedule": "cosine", "warmup": 0.1}
    assert (optim["lanes"], optim["turns"], optim["clip"], optim["weight_decay"]) == (1, 4, 0.3, 0)
    model = {"name": "diarelay", "context_window": 4, "max_tokens": 2048, "decoding": "free"}
    assert config["model"] == model
    assert config["trainer"]["max_epochs"] == epochs
    assert config["data"]["edition"] == ("diarelay" if data == "iemocap" else None)


@pytest.mark.parametrize("schedule", ["linear", "cosine"])
def test_schedules_equal_those_of_transformers(schedule):
    import torch
    from transformers import get_scheduler

    optimizer = torch.optim.SGD([torch.zeros(1)], lr=1)
    (theirs,) = get_scheduler(schedule, optimizer, 10, 100).lr_lambdas
    for step in range(100):
        assert rate_factor(step / 100, schedule, 0.1) == pytest.approx(theirs(step))


@pytest.mark.parametrize(
    ("overrides", "message"),
    [
        ("model.mem_length=3", "mem_length"),
        ("+model.mem_length=3", "model.mem_length is not a setting"),
        ("+optim.rate=1", "optim.rate is not a setting"),
        ("+sede=1", "sede is not a setting"),
        ("+trainer.max_epoch=1", "trainer.max_epoch is not a setting"),
        ("model.mem_len=long", "model.mem_len=long"),
        ("optim.lr=-1", "optim.lr=-1"),
        ("relay.rank=4", "relay"),
        ("+relay.rank=4", "relay is not a setting of model=dialogxl"),
        ("model=lora_only relay.rank=4", "relay"),
        ("model=lora_only +relay.rank=4", "relay is not a setting of model=lora_only"),
        ("model=window_local relay.gradient_span=2", "gradient_span goes with scope=dialogue"),
        ("model=diarelay relay.layers=[]", "would change nothing"),
        ("+logger.project=x", "only to logger=wandb"),
        ("protocol=tune trainer.limit_test_batches=1", "never reads test"),
    ],
)
def test_a_misspelt_or_inapplicable_setting_is_an_error(overrides, message):
    with pytest.raises(UserError, match=message):
        configure(overrides.split())


@pytest.mark.parametrize(
    ("model", "architecture", "setting", "message"),
    [
        ("dialogxl", "xlnet", "model.heads.local=4", "add up to 13.*backbone's 6 heads"),
        ("dialogxl", "xlnet", "optim.groups.turn_bias.lr=0.1", "turn_bias does not apply"),
        ("dialogxl", "bert", "backbone.quantize=true", "no decoder"),
        ("dialogxl", "bert", "model.max_turn_tokens=600", "reads at most 512"),
        ("dialogxl", "bert", "trainer.limit_val_batches=0.1", "leaves none of"),
        ("lora_only", "llama", "+optim.groups.relay.lr=0.1", "relay does not apply"),
        ("diarelay", "llama", "relay.layers=[2]", "from 0 to 1"),
    ],
)
def test_a_setting_that_does_not_suit_the_backbone_is_an_error(
    arguments, tmp_path, model, architecture, setting, message
):
    with pytest.raises(UserError, match=message):
        run(configure(arguments(model, architecture, setting, f"results_dir={tmp_path}")))
    assert not list(tmp_path.rglob("result.json"))


def test_overrides_are_what_differs_from_the_named_models_defaults():
    job = configure(
        ["model=variants/no_error_correction", "seed=3", "optim.lr=3e-4", "optim.clip=1"]
    )
    assert job.spec.name == "diarelay"
    assert job.overrides == {"relay.error_correction": False, "optim.clip": 1}


def test_an_experiment_that_only_picks_small_backbones_departs_from_no_default():
    for model in ("dialogxl", "diarelay"):
        assert configure(["experiment=demo", f"model={model}"]).overrides == {}


# The number of settings in each study, and of seeds.
EXPERIMENTS = {
    "demo": (2, 1),
    "dialogxl_main": (3 * 4, 5),
    "dialogxl_heads": (6 * 2, 5),
    "dialogxl_roles": (2 * 2, 5),
    "dialogxl_memory": (2 * 10, 5),
    "diarelay_main": (2 * 2 * 2, 3),
    "diarelay_components": (6, 3),
    "diarelay_span": (4, 3),
    "diarelay_rank": (4, 3),
    "head_to_head": (8 * 4, 3),
    "head_to_head_small": (7 * 4, 3),
}


def expand(experiment):
    """The sweep's jobs for one seed and dataset, the number of datasets, and the seeds."""
    with initialize_config_dir(str(CONF), version_base="1.3"):
        config = compose("config", [f"experiment={experiment}"], return_hydra_config=True)
    swept = {}
    for name, values in config.hydra.sweeper.params.items():
        parsed = OverridesParser.create().parse_override(f"{name}={values}")
        choices = parsed.sweep_string_iterator() if parsed.is_sweep_override() else [values]
        swept[name] = [f"{name}={choice}" for choice in choices]
    seeds = swept.pop("seed", ["seed=0"])
    data = swept.pop("data")
    jobs = [configure([f"experiment={experiment}", data[0], *j]) for j in product(*swept.values())]
    for choice, job in zip(data[1:], cycle(product(*swept.values()))):  # the others, once each
        other = configure([f"experiment={experiment}", choice, *job])
        assert f"data={other.settings.data.name}" == choice
    return jobs, len(data), seeds


@pytest.mark.parametrize("experiment", sorted(p.stem for p in (CONF / "experiment").iterdir()))
def test_an_experiment_expands_to_its_jobs(experiment):
    jobs, datasets, seeds = expand(experiment)
    settings, seed_count = EXPERIMENTS[experiment]
    assert len({str(job.described()) for job in jobs}) == len(jobs) == settings / datasets
    assert seeds == [f"seed={seed}" for seed in range(seed_count)]
    kinds = [checked_outline(job).kind for job in jobs]

    if experiment.startswith("head_to_head"):
        runs = [(job.settings, kind) for job, kind in zip(jobs, kinds, strict=True)]
        assert len({(s.protocol, s.trainer.max_epochs) for s, _ in runs}) == 1
        decoders = [(s.backbone, s.optim.lr) for s, kind in runs if kind == "decoder"]
        assert decoders == decoders[:1] * 4
