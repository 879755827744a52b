"""The W&B dashboard for runs with `logger=wandb`. Seeds of one setting are averaged."""

import wandb
import wandb_workspaces.reports.v2 as panels
import wandb_workspaces.workspaces as workspaces

from erc_bench.errors import UserError


def dashboard(entity: str, project: str) -> workspaces.Workspace:
    def bars(*metrics: str) -> list[panels.BarPlot]:
        return [panels.BarPlot(title=m, metrics=[m], groupby_rangefunc="stddev") for m in metrics]

    curves = [
        panels.LinePlot(title=y, x="trainer/global_step", y=[y], groupby_rangefunc="stddev")
        for y in ("dev/headline", "train/loss", "lr/backbone")
    ]
    sections: dict[str, list] = {
        "Scores": bars("test/headline", "test/accuracy", "test/macro_f1", "best_dev/headline"),
        "Training": curves,
        "Cost": bars(
            "cost/train_turns_per_second", "cost/score_turns_per_second", "cost/peak_memory_bytes"
        ),
    }
    return workspaces.Workspace(
        entity=entity,
        project=project,
        name="erc-bench",
        sections=[
            workspaces.Section(name, panels=plots, is_open=True) for name, plots in sections.items()
        ],
        runset_settings=workspaces.RunsetSettings(groupby=[workspaces.Metric("Group")]),
    )


def publish(entity: str, project: str) -> str:
    """Save the dashboard as a view of the project, and give its address."""
    try:
        return dashboard(entity, project).save().url
    except (wandb.Error, OSError, ValueError) as error:
        raise UserError(
            f"W&B did not take the dashboard: {error}\nHave you run `wandb login`?"
        ) from None
