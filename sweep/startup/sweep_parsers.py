"""Asking a script's own parser how it spells true and false, and what it made of each parameter.

capture/parameters.py judges what is sent from here.
"""

from __future__ import annotations

import os
import sys

from .sweep_capture import around, facts, flat, hook, is_users_script, safely, send, watch_exit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

SAME, DIFFERS, NOT_GIVEN, LEFT_OVER = "same", "differs", "not given", "left over"
_TEXTS = {True: ("True", "true", "1"), False: ("False", "false", "0", "")}


class Option:
    def __init__(
        self,
        flags: Any,
        dest: str,
        default: Any,
        switches: dict[str, Any] | None = None,
        convert: Callable[[str], Any] | None = None,
        choices: Any = None,
        is_required: bool = False,
    ) -> None:
        """`switches` has what each flag stores, if they take no value."""
        self.flags, self.dest, self.default = list(flags), dest, default
        self.switches, self.convert = switches or {}, convert or str
        self.choices, self.is_required = choices and list(choices), is_required


def is_same(found: Any, wanted: Any) -> bool | None:
    """None where the script has made something else of it, such as a path or a class."""
    if isinstance(found, (list, tuple)) and isinstance(wanted, list):
        return len(found) == len(wanted) and False not in map(is_same, found, wanted)
    if isinstance(found, (int, float)) and isinstance(wanted, (int, float)):
        return found == wanted or abs(found - wanted) <= 1e-6 * abs(wanted)
    if isinstance(found, str) and isinstance(wanted, str):
        return os.path.basename(wanted.rstrip("/")).lower() in found.lower()
    return None


def _parse(options: list[Option], args: list[str], parse: Callable[..., Any], at: int = 0) -> Any:
    """`parse` gives its own answer, the values by `dest`, and the arguments that it left over."""
    if facts().get("only_options"):
        _describe(options)
    args = safely(_respelt, options, args, at) or args
    answer, value_of, rest = parse(args)
    safely(_report, options, args, value_of, rest)
    return answer


def _respelt(options: list[Option], args: list[str], at: int) -> list[str]:
    """Only in the program that was given the trial's flags."""
    passed, args = facts().get("flags", {}), list(args)
    has_all = {*sys.argv, *args}.issuperset(facts().get("added", ()))
    for name, (flag, is_added) in passed.items():
        value = facts()["params"][name]
        option = _find(options, flag, value)
        if not (isinstance(value, bool) and option and (has_all if is_added else True)):
            continue
        if option.switches:
            stored = option.switches.get(flag, True)
            alike = [o.switches for o in (option, *options) if o.dest == option.dest]
            words = [f for each in alike for f in each if (each[f] == stored) == value]
        else:
            own = flag if flag in option.flags else option.flags[0]
            words = [f"{own}={text}" for text in _TEXTS[value] if _gives(option, text, value)]
        if is_added and (words or option.switches):
            args = [each for each in args if each != flag]
            args[at:at] = words[:1]
        elif words and not option.switches:
            text = "\0".join(args).replace(f"{flag}\0{value}", f"{flag}={value}")
            args = [words[0] if each == f"{flag}={value}" else each for each in text.split("\0")]
        elif option.switches and f"{flag}={value}" in args:
            args = [
                w for each in args for w in (words[:1] if each == f"{flag}={value}" else [each])
            ]
    return args


def _gives(option: Option, text: str, value: bool) -> bool:
    try:
        converted = option.convert(text)
    except Exception:
        return False
    return isinstance(converted, int) and converted == value


def _find(options: list[Option], flag: str, value: Any) -> Option | None:
    """A switch may exist only in its negative form."""
    exact = [each for each in options if flag in each.flags]
    name = flag.lstrip("-").replace("-", "_")
    is_loose = isinstance(value, bool) or value is None
    loose = [each for each in options if is_loose and each.dest.replace("-", "_") == name]
    return next(iter(exact or loose), None)


def _report(options: list[Option], args: list[str], value_of: Any, rest: list[str] | None) -> None:
    """`rest` is None for a parser that hands the rest to another."""
    given, left = ({each.partition("=")[0] for each in words} for words in (args, rest or ()))
    for name, (flag, is_added) in facts().get("flags", {}).items():
        value = facts()["params"][name]
        if not (option := _find(options, flag, value)):
            if rest is not None and flag in given and is_users_script():
                flags = [each for option in options for each in option.flags]
                # Or else argparse took it for short for a longer one, or it is another's value.
                if flag in left or any(each.startswith(flag) for each in flags):
                    send("parsed", name, LEFT_OVER, flag, flags)
            continue
        found, is_given = value_of(option.dest), not given.isdisjoint(option.flags)
        is_plain = found is None or isinstance(found, (int, float, str, list))
        if option.switches and (value is None or isinstance(value, bool)):
            fits: bool | None = (found == option.switches.get(flag, True)) == bool(value)
        elif is_added and (value is None or value is False) and not is_given:
            fits = (
                not found and (value is False or not isinstance(found, float)) if is_plain else None
            )
        else:
            fits = is_same(found, value) if is_given or found is not None else False
        if is_given and fits is None and not isinstance(value, bool):
            fits = True  # it took the text, and made its own kind of value of it
        if fits or is_given:
            watch_exit()
        if fits is not None and (fits or is_given or is_users_script()):
            state = SAME if fits else DIFFERS if is_given else NOT_GIVEN
            send("parsed", name, state, option.flags[0], repr(found))


def _describe(options: list[Option]) -> None:
    """For `sweep init`, which wants no training."""
    send(
        "options",
        [[o.flags, o.dest, o.default, o.switches, o.choices, o.is_required] for o in options],
    )
    os._exit(0)


@hook("argparse", "tyro._argparse", "tyro._backends._argparse")
def _argparse(module: Any) -> None:
    def option(action: Any) -> Option:
        flags = action.option_strings
        switches = dict.fromkeys(flags, True if action.const is None else action.const)
        if type(action).__name__ == "BooleanOptionalAction":
            switches = {
                f: len(flags) < 2 or f.replace("no-", "", 1) not in flags or "no-" not in f
                for f in flags
            }
        convert = action.type if callable(action.type) else None
        if getattr(action, "_typehint", None) is bool:  # jsonargparse, as in LightningCLI
            convert = {"true": True, "false": False}.get
        return Option(
            *(flags, action.dest, action.default, switches if action.nargs == 0 else None),
            *(convert, action.choices, action.required),
        )

    # Unlike `parse_known_args`, this is also reached by the libraries that are built on it.
    @around(module.ArgumentParser, "_parse_known_args")
    def parse_known_args(usual: Any, self: Any, args: Any, *more: Any, **named: Any) -> Any:
        kinds = {action.nargs for action in self._actions}
        is_launcher = module.REMAINDER in kinds and not is_users_script()
        is_hydra = "--hydra-help" in self._option_string_actions
        is_preliminary = (is_hydra or not self.add_help) and facts().get("only_options")
        if is_launcher or is_preliminary:
            return usual(self, args, *more, **named)

        def parse(args: list[str]) -> Any:
            found, rest = answer = usual(self, args, *more, **named)
            get = getattr(type(found), "get", lambda found, dest: getattr(found, dest, None))
            return answer, lambda dest: get(found, dest), None if module.PARSER in kinds else rest

        actions = (each for each in self._actions if each.option_strings and each.dest != "help")
        return _parse([option(action) for action in actions], args, parse)


@hook("hydra._internal.config_loader_impl")
def _hydra(module: Any) -> None:
    @around(module.ConfigLoaderImpl, "load_configuration")
    def load_configuration(
        usual: Any, self: Any, config_name: Any, *more: Any, **named: Any
    ) -> Any:
        config = usual(self, config_name, *more, **named)
        if config_name and facts().get("only_options"):
            values = flat(sys.modules["omegaconf"].OmegaConf.to_container(config))
            _describe([Option([], n, v) for n, v in values.items() if not n.startswith("hydra.")])
        return config


@hook("click.core", "typer._click.core")
def _click(module: Any) -> None:
    def option(own: Any, context: Any) -> Option:
        stored = True if own.secondary_opts else getattr(own, "flag_value", True)
        switches = {**dict.fromkeys(own.opts, stored), **dict.fromkeys(own.secondary_opts, False)}
        return Option(
            *([*own.opts, *own.secondary_opts], own.name, own.default),
            switches if own.is_flag else None,
            lambda text: own.type.convert(text, own, context),
            *(getattr(getattr(own, "type", None), "choices", None), own.required),
        )

    @around(module.Command, "parse_args")
    def parse_args(usual: Any, self: Any, context: Any, args: list[str]) -> Any:
        def parse(args: list[str]) -> Any:
            rest = usual(self, context, list(args))
            return rest, context.params.get, None if hasattr(self, "commands") else rest

        own = (each for each in self.params if hasattr(each, "is_flag") and each.expose_value)
        return _parse([option(each, context) for each in own], args, parse)


@hook("absl.flags._flagvalues")
def _absl(module: Any) -> None:
    def option(name: str, flag: Any) -> Option:
        switches = {f"--{name}": True, f"--no{name}": False} if flag.boolean else None
        choices = getattr(flag.parser, "enum_values", None)
        return Option(switches or [f"--{name}"], name, flag.default, switches, None, choices)

    @around(module.FlagValues, "__call__")
    def call(usual: Any, self: Any, argv: Any, *more: Any, **named: Any) -> Any:
        def parse(args: list[str]) -> Any:
            rest = usual(self, args, *more, **named)
            return rest, lambda name: self[name].value, rest

        own = self.flags_by_module_dict().items()
        flags = [flag for place, each in own if not place.startswith("absl.") for flag in each]
        return _parse([option(flag.name, flag) for flag in flags], list(argv), parse, at=1)


@hook("tyro._backends._tyro_backend")
def _tyro(module: Any) -> None:
    def options(parser: Any, args: list[str]) -> Iterator[Option]:
        for argument in (each for each in parser.args if not each.is_positional()):
            own, default = argument.lowered, argument.field.default
            flags = [
                *own.name_or_flags,
                *("--" + f[2:].replace("-", "_") for f in own.name_or_flags),
            ]
            switches = (
                dict.fromkeys(flags, own.action != "store_false") if own.action in _ON_OFF else {}
            )
            if own.action == "boolean_optional_action":
                before, dot, last = flags[0][2:].rpartition(".")
                switches[f"--{before}{dot}no-{last}"] = False
            convert = {"True": True, "False": False}.get if "False" in (own.choices or ()) else None
            yield Option(
                switches or flags, own.dest, default, switches, convert, own.choices, own.required
            )
        chosen = [
            p
            for s in parser.subparsers_from_intern_prefix.values()
            for n, p in s.parser_from_name.items()
            if n in args
        ]
        for child in (*parser.child_from_prefix.values(), *chosen):
            yield from options(child.evaluate() if hasattr(child, "evaluate") else child, args)

    @around(module.TyroBackend, "parse_args")
    def parse_args(usual: Any, self: Any, parser_spec: Any, args: Any, **named: Any) -> Any:
        found = safely(lambda: list(options(parser_spec, args))) or []

        def parse(args: list[str]) -> Any:
            values, rest = answer = usual(self, parser_spec, args, **named)

            def value_of(dest: str) -> Any:
                """What was given is still text here."""
                value, option = values.get(dest), next(o for o in found if o.dest == dest)
                text = value[0] if isinstance(value, list) and len(value) == 1 else value
                if isinstance(text, str):
                    return text if option.convert is str else option.convert(text)
                return (
                    value
                    if isinstance(value, bool)
                    else option.default
                    if text is value and not isinstance(value, list)
                    else ...
                )

            return answer, value_of, rest or []

        return _parse(found, list(args), parse, at=len(args))


_ON_OFF = ("store_true", "store_false", "boolean_optional_action")
