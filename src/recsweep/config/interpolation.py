"""Resolving `${...}` interpolations in a configuration. This happens after the overrides are applied.

A tie is a setting that refers to a value that differs between trials, as `model.lambda2=${model.lambda1}` does when
`model.lambda1` is searched. Ties are resolved again for each trial.
"""

import re
from collections.abc import Collection, Mapping
from typing import Any, cast

from recsweep.errors import UserError, first_line
from recsweep.util.settings import ADDRESSES, flatten, set_setting

Tree = dict[str, Any]


def resolve(tree: Tree, sections: Collection[str] = ()) -> Tree:
    """Resolve every `${...}`, with Hydra's resolvers such as `now`. With `sections`, return only those."""
    from hydra.core.utils import setup_globals
    from omegaconf import OmegaConf
    from omegaconf.errors import OmegaConfBaseException

    for name, value in flatten(tree).items():
        if is_interpolated(value) and "${hydra:" in value:
            raise UserError(
                f"{name} uses ${{hydra:...}}, and recsweep runs no Hydra job. It never changes directory, so a "
                "relative path needs no runtime.cwd; ${model.name} is the chosen model, and ${out} the folder."
            )
    setup_globals()
    try:
        config = OmegaConf.create(tree)
        if sections:
            return {name: OmegaConf.to_container(config[name], resolve=True) for name in sections}
        return cast(Tree, OmegaConf.to_container(config, resolve=True))
    except OmegaConfBaseException as error:
        reason = "" if error.full_key in ADDRESSES else f": {first_line(error).rstrip('.')}"  # may hold a password
        raise UserError(
            f"The ${{...}} in {error.full_key} cannot be resolved{reason}. Correct it, or for plain text write \\${{."
        ) from None


def resolve_texts(texts: dict[str, str]) -> dict[str, str]:
    """Resolve `${...}` for a command that has no `Config`. Hydra is slow to import, so plain text skips it."""
    return resolve(texts) if any("${" in text for text in texts.values()) else texts


def escape(value: Any) -> Any:
    """Escape every `${` in a value, so that resolving the result gives the value back."""
    if isinstance(value, dict):
        return {key: escape(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [escape(inner) for inner in value]
    return re.sub(r"(\\*)\$\{", r"\1\1\\${", value) if isinstance(value, str) else value


def is_interpolated(value: Any) -> bool:
    """Check whether a value is text with an unescaped `${`."""
    return isinstance(value, str) and re.search(r"(?<!\\)\$\{", value) is not None


def references(name: str, value: Any) -> set[str]:
    """Return the settings that the value of setting `name` may refer to. Each leading dot goes up one section."""
    if not is_interpolated(value):
        return set()
    matches = re.findall(r"(?:\$\{|oc\.select:)\s*(\.*)(\w[\w.]*)", value)
    return {".".join([*name.split(".")[: -len(dots)], rest]) for dots, rest in matches}


def ties_in(settings: Mapping[str, Any], varying: Collection[str]) -> dict[str, str]:
    """Return the flat `settings` that refer to a name in `varying`, directly or through other settings."""
    ties: dict[str, str] = {}
    while more := {
        name: value
        for name, value in settings.items()
        if name not in ties and references(name, value) & {*varying, *ties}
    }:
        ties |= more
    return ties


def resolve_ties(changes: Mapping[str, Any], defaults: Mapping[str, Any]) -> dict[str, Any]:
    """Resolve any `${...}` in a trial's flat `changes`, against the `defaults` with those changes applied."""
    if not any(map(is_interpolated, changes.values())):
        return dict(changes)
    tree: Tree = {}
    for name, value in (escape(dict(defaults)) | dict(changes)).items():
        if name != "optimizer":  # a model without an optimizer has None here
            set_setting(tree, name, value)
    values = flatten(resolve(tree))
    return {name: values[name] for name in changes}
