"""The commands that apply a finished run to newer data: `fit` and `evaluate`."""

from collections.abc import Sequence

from recsweep.cli.locations import print_locations
from recsweep.config.dump import config_text
from recsweep.config.hydra_equivalents import split_cfg_flag
from recsweep.config.retraining import evaluate_config, fit_config
from recsweep.rendering.blocks import as_text
from recsweep.util.files import relative_path
from recsweep.util.text import plural


def fit(arguments: Sequence[str], command: str) -> None:
    """Run `recsweep fit`: train a run's best hyperparameters on new data, with no search and no test."""
    arguments, show_config = split_cfg_flag(arguments)
    fitting = fit_config(arguments)
    source, config, _ = fitting
    if show_config:
        print(config_text(config))
        return
    from recsweep.workflows.fit import run_fit

    fitted = run_fit(fitting, command)
    size = f"{len(fitted.data.interactions):,} {fitted.data.noun}"
    print(f"\n{fitted.label}, as tuned in {relative_path(source)}, is trained on all {size}.\n")
    print_locations({"Results": fitted.out}, config.tracking, fitted.model_uri, fitted.runs_page)


def evaluate(arguments: Sequence[str], _: str) -> None:
    """Run `recsweep evaluate`: score a saved model on newer interactions, then check the gates."""
    source, settings = evaluate_config(arguments)
    from recsweep.report.scores import of_saved_model
    from recsweep.workflows.evaluate import run_evaluation

    evaluated, gates = run_evaluation(source, settings)
    data = evaluated.data
    opening = f"Scored the model in {relative_path(source)} on {plural(data['ratings'], 'row')} of {data['name']}"
    opening += f", from {data['first']} to {data['last']}." if data["first"] else "."
    if data["left_out"]:
        opening += f" Left out {plural(data['left_out'], 'row')} that the model was trained on, or that are too old."
    print(f"\n{as_text([opening, *of_saved_model(evaluated.scored)])}")
    evaluated.require(gates)
