"""The commands that take a finished run to newer data."""

from collections.abc import Sequence

from recsweep.cli.locations import print_locations
from recsweep.config.dump import config_text
from recsweep.config.hydra_equivalents import without_cfg
from recsweep.config.retraining import evaluate_config, fit_config
from recsweep.rendering.blocks import as_text
from recsweep.util.files import relative_path
from recsweep.util.text import plural


def fit(arguments: Sequence[str], command: str) -> None:
    arguments, only_shown = without_cfg(arguments)
    fitting = fit_config(arguments)
    source, config, _ = fitting
    if only_shown:
        print(config_text(config))
        return
    from recsweep.workflows.fit import run_fit

    fitted = run_fit(fitting, command)
    data = fitted.data
    print(
        f"\n{fitted.label}, as tuned in {relative_path(source)}, is trained on all {len(data.interactions):,} {data.noun}.\n"
    )
    print_locations({"Results": fitted.out}, config.tracking, fitted.model_uri, fitted.runs_page)


def evaluate(arguments: Sequence[str], _: str) -> None:
    source, settings = evaluate_config(arguments)
    from recsweep.report.scores import of_saved_model
    from recsweep.workflows.evaluate import run_evaluation

    found, gates = run_evaluation(source, settings)
    data = found.data
    opening = f"{relative_path(source)} is scored on {plural(data['ratings'], 'row')} of {data['name']}"
    opening += f", from {data['first']} to {data['last']}." if data["first"] else "."
    opening += f" It leaves out {data['left_out']:,} that are not new to the model."
    print(f"\n{as_text([opening, *of_saved_model(found.scored)])}")
    found.require(gates)
