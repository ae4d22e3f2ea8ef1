"""Asking a script's own parser how it spells true and false, and what it made of each parameter.

capture/parameters.py judges what is sent from here.
"""

from __future__ import annotations

import atexit
import os
import sys

from .sweep_capture import around, facts, flat, hook, is_users_script, safely, send, took_parameters

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Iterator
    from typing import Any

SAME, BY_DEFAULT, DIFFERS = "same", "same by default", "differs"
NOT_GIVEN, LEFT_OVER, REPLACED = "not given", "left over", "replaced"
ADDED, NAMED, ELSEWHERE, IN_FILE = "added", "named", "elsewhere", "in the file"
"""Where it is: in an added flag, a flag of the command, another part of it, or `config`."""
_SPELLINGS = (("False", "True"), ("false", "true"), ("0", "1"), ("no", "yes"), ("off", "on"))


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
        items: str = "",
    ) -> None:
        """`switches` has what each flag stores, if they take no value. A list's `items` come "in a
        row" after one flag, or "each" after its own.
        """
        self.flags, self.dest, self.default = list(flags), dest, default
        self.switches, self.convert, self.items = switches or {}, convert or str, items
        self.choices, self.is_required = choices and list(choices), is_required

    def is_named(self, flag: str) -> bool:
        return self.dest.replace("-", "_") == flag.lstrip("-").replace("-", "_")

    def meaning(self, flag: str, found: Any) -> Any:
        """What a parsed value says of the parameter `flag`, which is true or false."""
        if self.switches:
            is_plain = self.is_named(flag) and isinstance(found, bool)
            return found if is_plain else found == self.switches.get(flag, True)
        words = self.words()
        return bool(words.index(found)) if found in words else found

    def words(self) -> tuple[str, ...]:
        """For false and true, if its choices or its default show that it takes them as text."""
        known = self.choices or [self.default]
        forms = [
            tuple(map(case, two)) for two in _SPELLINGS for case in (str, str.upper, str.title)
        ]
        return next((two for two in forms if any(word in known for word in two)), ())


def is_same(found: Any, wanted: Any) -> bool | None:
    """None where the script has made something else of it, such as a path or a class."""
    if isinstance(found, str) and type(wanted) in (int, float):
        try:
            found = float(found)
        except ValueError:
            return None
    if isinstance(found, (list, tuple)) and isinstance(wanted, list):
        return len(found) == len(wanted) and False not in map(is_same, found, wanted)
    if isinstance(found, (int, float)) and isinstance(wanted, (int, float)):
        return found == wanted or abs(found - wanted) <= 1e-6 * abs(wanted)
    if isinstance(found, str) and isinstance(wanted, str):
        found, wanted = (os.path.normpath(each.lower()) for each in (found, wanted))
        return bool(found == wanted or found.endswith(f"/{wanted}"))
    return None


def _parse(options: list[Option], args: list[str], parse: Callable[..., Any], at: int = 0) -> Any:
    """`parse` gives its own answer, the values by `dest`, and the arguments that it left over."""
    if facts().get("only_options"):
        _describe(options)
    options = [each for each in options if each.flags]
    respelt = safely(_respelt, options, args, at)
    args = args if respelt is None else respelt
    answer, value_of, rest = parse(args)
    safely(_report, options, args, value_of, rest)
    return answer


def _parameters(options: list[Option]) -> Iterator[tuple[str, str, str, Any, Option | None]]:
    """Each one's name, flag, way, value and option. A switch may have only a negative form."""
    for name, (flag, way, value) in facts().get("flags", {}).items():
        is_loose = isinstance(value, bool) or value is None or way in (ELSEWHERE, IN_FILE)
        found = [each for each in options if flag in each.flags]
        found += [each for each in options if is_loose and each.is_named(flag)]
        yield name, flag, way, value, found[0] if found else None


def _respelt(options: list[Option], args: list[str], at: int) -> list[str]:
    args, given = list(args), {each.partition("=")[0] for each in args}
    has_all = {*sys.argv, *args}.issuperset(facts().get("added", ()))
    for _, flag, way, value, option in _parameters(options):
        if not option or (words := _spelt(option, options, flag, value)) is None:
            continue
        start = len(args) if isinstance(value, list) else at  # or it would swallow a positional
        if way == IN_FILE:  # the option's default may override the file
            is_open = given.isdisjoint(option.flags) and option.default is not None
            if is_open and is_users_script() and not is_same(option.default, value):
                args[start:start] = words
        elif way == ADDED and isinstance(value, bool):
            if has_all:  # or else it is another program than the trial's
                args = [each for each in args if each != flag]
                args[at:at] = words
        elif isinstance(value, (bool, list)):
            for form in ([f"{flag}={_text(value)}"], [flag, _text(value)]):
                for n in (n for n in range(len(args)) if args[n : n + len(form)] == form):
                    args[n : n + len(form)] = words
    return args


def _spelt(option: Option, options: list[Option], flag: str, value: Any) -> list[str] | None:
    """The arguments that give `option` this value, if any are known to."""
    own = flag if flag in option.flags else option.flags[0]
    if option.switches and isinstance(value, bool):
        alike = (each.switches.items() for each in (option, *options) if each.dest == option.dest)
        return [f for each in alike for f, kept in each if option.meaning(flag, kept) == value][:1]
    if isinstance(value, bool):
        texts = [*(two[value] for two in _SPELLINGS[:3]), ""]
        texts = [text for text in texts if _gives(option, text, value)] or [*option.words()[value:]]
        is_default = option.default is value is False  # and as text, "False" would be true
        return [f"{own}={texts[0]}"] if texts else [] if is_default else None
    if isinstance(value, list) and option.items:
        items = [_text(item) for item in value]
        return [f"{own}={item}" for item in items] if option.items == "each" else [own, *items]
    return None if value is None or option.switches else [f"{own}={_text(value)}"]


def _text(value: Any) -> str:
    """As config/command.py writes it."""
    import json

    is_json = isinstance(value, (list, dict))
    return json.dumps(value, ensure_ascii=False, separators=(",", ":")) if is_json else str(value)


def _gives(option: Option, text: str, value: bool) -> bool:
    try:
        converted = option.convert(text)
    except Exception:
        return False
    return isinstance(converted, int) and converted == value


def _report(options: list[Option], args: list[str], value_of: Any, rest: list[str] | None) -> None:
    """`rest` is None for a parser that hands the rest to another."""
    given = {}
    for word, following in zip(args, [*args[1:], ""]):  # noqa: B905 (Python 3.8)
        flag, sign, text = word.partition("=")
        given[flag] = text if sign else following
    left, script = {each.partition("=")[0] for each in rest or ()}, os.path.basename(sys.argv[0])
    for name, flag, way, value, option in _parameters(options):
        if not option:
            if rest is not None and flag in given and way in (ADDED, NAMED) and is_users_script():
                flags = [each for option in options for each in option.flags]
                # Or else argparse took it for short for a longer one, or it is another's value.
                if flag in left or any(each.startswith(flag) for each in flags):
                    send("parsed", name, LEFT_OVER, flag, flags, script)
            continue
        found, texts = value_of(option.dest), [given[f] for f in option.flags if f in given]
        fits = _fits(option, flag, way, value, found, texts)
        is_taken = fits and (texts or value is False or value is None)
        if fits and texts:
            took_parameters()
        # An option of the same name need not be the one that the command or the file means.
        is_beside = way == IN_FILE or (way == ELSEWHERE and found is None)
        if fits is not None and (fits or texts or (is_users_script() and not is_beside)):
            state = SAME if is_taken else BY_DEFAULT if fits else DIFFERS if texts else NOT_GIVEN
            send("parsed", name, state, option.flags[0], repr(found), script)
            if fits and isinstance(found, (int, float, str)):
                atexit.register(safely, _look_again, name, option, found, value_of)


def _look_again(name: str, option: Option, found: Any, value_of: Any) -> None:
    """The script may have put another value in its place, as from a configuration file."""
    now = value_of(option.dest)
    if isinstance(now, (int, float, str)) and is_same(now, found) is False:
        send("parsed", name, REPLACED, option.flags[0], repr(now), os.path.basename(sys.argv[0]))


def _fits(
    option: Option, flag: str, way: str, value: Any, found: Any, texts: list[str]
) -> bool | None:
    """Whether the parser, given `texts` for it, `found` the trial's value. None if unknown."""
    if isinstance(value, bool) or (value is None and option.switches):
        found, value = option.meaning(flag, found), bool(value)
    if not texts and (value is None or value is False):
        is_plain = found is None or isinstance(found, (int, float, str, list))
        return not found and (value is False or not isinstance(found, float)) if is_plain else None
    if isinstance(value, bool) and isinstance(found, str):
        return False if found == "False" and option.default is True else None
    if isinstance(value, str) and any(
        value in t if way == ELSEWHERE else value == t for t in texts
    ):
        return True  # whatever the script, or the command before it, has made of the text
    fits = is_same(found, value) if texts or found is not None else False
    return True if fits is None and texts and not isinstance(value, bool) else fits


def _describe(options: list[Option]) -> None:
    """For `sweep init`, which wants no training."""
    found = []
    for each in options:
        flag = next((flag for flag in each.flags if flag.startswith("--")), "".join(each.flags[:1]))
        default = each.meaning(flag, each.default) if each.switches else each.default
        found.append([flag, each.dest, default, each.choices, each.is_required])
    send("options", found)
    os._exit(0)


@hook("argparse", "tyro._argparse", "tyro._backends._argparse")
def _argparse(module: Any) -> None:
    def option(action: Any) -> Option:
        flags, nargs = action.option_strings, action.nargs
        switches = dict.fromkeys(flags, True if action.const is None else action.const)
        if type(action).__name__ == "BooleanOptionalAction":
            switches = {
                f: len(flags) < 2 or f.replace("no-", "", 1) not in flags or "no-" not in f
                for f in flags
            }
        convert = action.type if callable(action.type) else None
        if getattr(action, "_typehint", None) is bool:  # jsonargparse, as in LightningCLI
            convert = {"true": True, "false": False}.get
        items = "each" * (type(action).__name__ == "_AppendAction" and nargs is None)
        return Option(
            *(flags, action.dest, action.default, switches if nargs == 0 else None),
            *(convert, action.choices, action.required and nargs not in ("*", "...")),
            items or "in a row" * (nargs not in (None, "?")),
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

        actions = (each for each in self._actions if each.dest != "help")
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
            [*own.opts, *own.secondary_opts] * hasattr(own, "is_flag"),
            *(own.name, own.default, switches if getattr(own, "is_flag", False) else None),
            lambda text: own.type.convert(text, own, context),
            *(getattr(getattr(own, "type", None), "choices", None), own.required),
            "each" if own.multiple else "in a row" * (own.nargs > 1),
        )

    @around(module.Command, "parse_args")
    def parse_args(usual: Any, self: Any, context: Any, args: list[str]) -> Any:
        def parse(args: list[str]) -> Any:
            rest = usual(self, context, list(args))
            return rest, context.params.get, None if hasattr(self, "commands") else rest

        options = [option(each, context) for each in self.params if each.expose_value]
        if commands := getattr(self, "commands", None):
            options.append(Option([], "command", None, choices=commands, is_required=True))
        return _parse(options, args, parse)


@hook("absl.flags._flagvalues")
def _absl(module: Any) -> None:
    def option(name: str, flag: Any) -> Option:
        switches = {f"--{name}": True, f"--no{name}": False} if flag.boolean else None
        choices = getattr(flag.parser, "enum_values", None)
        items = "each" * type(flag).__name__.startswith("Multi")
        flags = switches or [f"--{name}"]
        return Option(flags, name, flag.default, switches, None, choices, items=items)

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
                *(switches or flags, own.dest, default, switches, convert, own.choices),
                *(own.required, "in a row" * (own.nargs not in (None, 1, "?"))),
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
