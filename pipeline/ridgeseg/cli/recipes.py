"""`run`: a TOML recipe is a saved list of commands, checked whole before the first one starts."""

import difflib
import tomllib
from pathlib import Path
from string import Template
from typing import Annotated, Any

import typer

from ridgeseg.cli.session import SOME_FAILED, assignments, importable, say
from ridgeseg.errors import RidgesegError


def run(
    context: typer.Context,
    job: Annotated[Path, typer.Argument(metavar="JOB.toml", help="A recipe, as in jobs/.")],
    values: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="NAME=VALUE", help="Replace one of the recipe's variables."),
    ] = None,
) -> None:
    """Run a saved recipe."""
    group: Any = context.find_root().command
    commands = {name: command for name, command in group.commands.items() if name != "run"}
    variables, steps = _read(job, assignments(values, "--set"))
    calls = []
    for number, step in enumerate(steps, 1):
        where = f"{job}, step {number}"
        name = step.pop("command", "segment")
        if not isinstance(name, str) or name not in commands:
            raise RidgesegError(f"{where}: unknown command {name!r}; choose from {', '.join(commands)}")
        arguments = _arguments(commands[name], step, variables, where)
        _check_method(step, variables)
        calls.append((name, commands[name].make_context(name, arguments, parent=context.find_root())))
    failed = False
    for number, (name, call) in enumerate(calls, 1):
        say(f"\n== Step {number} of {len(calls)}: {name}")
        try:
            with call:
                call.command.invoke(call)
        except typer.Exit as ended:
            failed |= ended.exit_code == SOME_FAILED
    if failed:
        raise typer.Exit(SOME_FAILED)


def _read(job: Path, replaced: dict[str, str]) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    try:
        recipe = tomllib.loads(text := job.read_text(encoding="utf-8-sig"))
    except UnicodeDecodeError as error:
        raise RidgesegError(f"{job} is not UTF-8 text; save it as UTF-8") from error
    except tomllib.TOMLDecodeError as error:
        hint = "; put Windows paths in 'single quotes'" if "\\" in text else ""
        raise RidgesegError(f"{job} is not valid TOML: {error}{hint}") from error
    variables = recipe.pop("variables", {})
    steps = recipe.pop("step") if "step" in recipe else [{key: recipe.pop(key) for key in list(recipe)}]
    if (
        not isinstance(variables, dict)
        or not isinstance(steps, list)
        or not all(isinstance(s, dict) for s in steps)
    ):
        raise RidgesegError(f"{job}: write [variables] as a table, and each step as [[step]]")
    _check_keys(recipe, ["variables", "step"], str(job))
    _check_keys(replaced, list(variables), f"--set for {job}")
    return variables | replaced, steps


def _check_keys(given: dict[str, Any], known: list[str], where: str) -> None:
    for key in given:
        if key not in known:
            close = difflib.get_close_matches(key, known, 1)
            hint = f"did you mean {close[0]!r}?" if close else f"the keys are {', '.join(known) or 'none'}"
            raise RidgesegError(f"{where}: unknown key {key!r}; {hint}")


def _check_method(step: dict[str, Any], variables: dict[str, Any]) -> None:
    from ridgeseg.methods import find_method

    values = {name: value for name, value in step.get("parameters", {}).items() if not isinstance(value, str)}
    method = Template(str(step.get("method", "blocknet"))).safe_substitute(variables)
    find_method(importable(method)).parameters_from(values)


def _arguments(command: Any, step: dict[str, Any], variables: dict[str, Any], where: str) -> list[str]:
    """The step as the command line that it stands for."""

    def text(key: str, value: Any) -> str:
        if isinstance(value, bool | list | dict):
            raise RidgesegError(f"{where}: {key} takes text or a number, not {value!r}")
        if isinstance(value, str) and min(value, default=" ") < " ":
            raise RidgesegError(
                f"{where}: {key} holds a control character; put Windows paths in 'single quotes'"
            )
        template = Template(str(value))
        _check_keys(
            {name: None for name in template.get_identifiers() if f"${{{name}}}" in template.template},
            list(variables),
            where,
        )
        return template.safe_substitute(variables)

    known = {"parameters" if p.name == "parameter" else p.name: p for p in command.params}
    _check_keys(step, list(known), where)
    options, positional = [], []
    for key, parameter in known.items():
        value = step.get(key)
        if value is None:
            if parameter.required:
                raise RidgesegError(f"{where}: the key {key!r} is missing")
        elif parameter.param_type_name == "argument":
            positional += [
                text(key, item)
                for item in (value if isinstance(value, list) and parameter.nargs < 0 else [value])
            ]
        elif key == "parameters":
            if not isinstance(value, dict):
                raise RidgesegError(f"{where}: parameters is a table of names and numbers")
            options += [f"--parameter={name}={text(name, item)}" for name, item in value.items()]
        elif parameter.is_flag:
            if not isinstance(value, bool):
                raise RidgesegError(f"{where}: {key} is true or false, not {value!r}")
            options += parameter.opts[:1] if value else parameter.secondary_opts[:1]
        else:
            options.append(f"{parameter.opts[0]}={text(key, value)}")
    return [*options, "--", *positional]
