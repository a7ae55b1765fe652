"""What all commands share: reading flags, and ending with a one-line error.

Nothing here imports JAX before a command needs it.
"""

import contextlib
import copy
import dataclasses
import functools
import gc
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, TypeVar, Union, get_args

import docstring_parser
import tyro
from tyro.conf import UseAppendAction, arg, subcommand
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

import tichujax
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.registry import import_outside


@dataclass(frozen=True)
class Common:
    """These are the flags that every command takes."""

    modules: Annotated[
        UseAppendAction[tuple[str, ...]],
        arg(
            name="import",
            metavar="MODULE",
            help="Import this module or .py file first, to register its games and networks.",
            help_behavior_hint="(repeatable)",
        ),
    ] = ()
    no_cache: Annotated[
        bool,
        arg(help="Neither read nor write the cache of compiled programs.", help_behavior_hint=""),
    ] = False

    def apply(self) -> None:
        """Set up the compilation cache, and import the modules that --import names."""
        import jax

        from tichujax.compute.cache import use_cache

        gc.set_threshold(100_000)  # Tracing makes millions of objects, but little garbage.
        if self.no_cache:
            jax.config.update("jax_enable_compilation_cache", False)
        use_cache()
        _mention_an_idle_gpu()
        for module in self.modules:
            if module.endswith(".py") or Path(module).name != module:
                _import_file(module)
            else:
                import_outside(module)


@functools.cache  # A command may read its flags twice, and the notice should appear once.
def _mention_an_idle_gpu() -> None:
    if notice := idle_gpu_notice():
        print(notice, file=sys.stderr)


def _import_file(name: str) -> None:
    """Import a file as a module of its folder, so that its neighbours and subprocesses find it."""
    path = Path(name).expanduser().resolve()
    if not (path.is_file() and path.suffix == ".py") and not (path / "__init__.py").is_file():
        raise TichujaxError(f"cannot import {name}: there is no such .py file or package")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    found = getattr(import_outside(path.stem), "__file__", None)
    if found is None or Path(found).resolve() not in (path, path / "__init__.py"):
        raise TichujaxError(f"cannot import {name}: another module is called {path.stem}")


def idle_gpu_notice() -> str | None:
    """Return a notice if there is an NVIDIA driver that JAX cannot use. This does not start JAX."""
    if not shutil.which("nvidia-smi") or os.getenv("JAX_PLATFORMS") == "cpu":
        return None
    if any("cuda" in plugin.name for plugin in metadata.entry_points(group="jax_plugins")):
        return None  # If the plugin fails to load, JAX says why.
    remedy = (
        "JAX uses a GPU on Windows only inside WSL 2"
        if sys.platform == "win32"
        else 'for the GPU, pip install "jax[cuda12]"'
    )
    return (
        f"note: there is an NVIDIA driver, but JAX runs on the CPU: {remedy}. "
        "JAX_PLATFORMS=cpu hides this note."
    )


T = TypeVar("T")

_MAX_DIGITS = 30
_PARSERS = ConstructorRegistry()


def choose(
    choices: Mapping[str, str], argv: Sequence[str], command: str, about: str
) -> tuple[str, list[str]]:
    """Return the subcommand that `argv` names, and the remaining words, which are for `parse`.

    tyro sees only the words up to the subcommand, so that no other command's module is imported.
    """
    argv = list(argv) or ["--help"]
    words = enumerate(zip(["", *argv], argv, strict=False))
    at = next((n for n, (last, word) in words if word in choices and last != "--import"), len(argv))
    kinds = tuple(
        Annotated[dataclasses.make_dataclass(name, []), subcommand(name, description=text)]
        for name, text in choices.items()
    )
    chosen = "chosen", Annotated[Union[kinds], arg(name="")]  # noqa: UP007
    _read(_with_common([chosen], about), argv[: at + 1], command)
    return argv[at], argv[:at] + argv[at + 1 :]


def parse(flags: type[T], argv: Sequence[str], command: str, default: T | None = None) -> T:
    """Fill the dataclass `flags` from the command line. Its docstrings are the help.

    The common flags take effect before `flags` checks its values.
    """
    start = None if default is None else values_of(default, flags)
    return flags(**values_of(read_unchecked(flags, argv, command, start), flags))


def read_unchecked(
    flags: Any, argv: Sequence[str], command: str, defaults: Mapping[str, Any] | None = None
) -> Any:
    """Parse as `parse` does, but skip the checks of `flags` and keep the fields of `Common`."""
    unchecked = _with_common([], flags.__doc__, flags)
    read = _read(unchecked, argv, command, None if defaults is None else unchecked(**defaults))
    Common(**values_of(read, Common)).apply()
    return read


def values_of(flags: Any, kind: Any) -> dict[str, Any]:
    """Return the values of those fields that the dataclass `kind` has too, without copying."""
    return {f.name: getattr(flags, f.name) for f in dataclasses.fields(kind) if f.init}


def _with_common(fields: list[Any], about: str | None, *bases: Any) -> Any:
    """Make a dataclass of these fields and bases, plus the common flags, that checks nothing."""
    common = [(field.name, field.type, field.default) for field in dataclasses.fields(Common)]
    return dataclasses.make_dataclass(
        "Flags",
        [*fields, *(field for base in bases for field in _with_tidy_help(base)), *common],
        bases=bases,
        namespace={"__doc__": about, "__post_init__": lambda self: None},
        frozen=all(base.__dataclass_params__.frozen for base in bases),
        kw_only=True,
    )


def _with_tidy_help(flags: type) -> Iterator[tuple[str, Any, dataclasses.Field]]:
    """Yield the fields anew, with help that reflows, named positionals and no empty defaults."""
    helps = {
        param.arg_name: " ".join(str(param.description).split())
        for kind in reversed(flags.__mro__[:-1])
        for param in docstring_parser.parse_from_object(kind).params
    }
    for field in dataclasses.fields(flags):
        is_empty = field.default in (None, ()) or field.default is False
        is_positional = tyro.conf.Positional in get_args(field.type)
        is_empty |= is_positional and field.default is dataclasses.MISSING
        tidy = arg(
            help=helps.get(field.name),
            metavar=field.name.upper() if is_positional else None,
            help_behavior_hint="" if is_empty else None,
        )
        yield field.name, Annotated[field.type, tidy], copy.copy(field)


def _read(kind: Any, argv: Sequence[str], command: str, default: Any = None) -> Any:
    return tyro.cli(
        kind,
        args=list(argv),
        prog=f"tichujax {command}".strip(),
        default=tyro.MISSING_NONPROP if default is None else default,
        # A switch that `default` has turned on needs both of its forms, --x and --no-x.
        config=(tyro.conf.FlagCreatePairsOff,) if default is None else (),
        registry=_PARSERS,
    )


@_PARSERS.primitive_rule
def _parser_for(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    """Let an integer have an exponent, and let a game, an agent or a reward be given by name."""
    kinds = get_args(info.type)
    if info.type is int:
        return PrimitiveConstructorSpec(1, "INT", _parse_int, lambda x: type(x) is int, _as_words)
    names = {getattr(kind, "__name__", "") for kind in kinds}
    if str in kinds and "Env" in names:
        game = str | tichujax.Env
        return PrimitiveConstructorSpec(1, "STR", "".join, lambda x: isinstance(x, game), _as_words)
    if str in kinds and names & {"Agent", "Reward", "Weighting"}:
        return PrimitiveConstructorSpec(1, "NAME", _parse_name, lambda x: True, _as_words)
    return None


def _parse_int(words: list[str]) -> int:
    with contextlib.suppress(ArithmeticError):
        number = Decimal(words[0])
        if number.is_finite() and number.adjusted() < _MAX_DIGITS and number == int(number):
            return int(number)
    raise ValueError(f"{words[0]!r} is not a whole number such as 4096, 10_000 or 2.5e6")


def _parse_name(words: list[str]) -> str | None:
    return None if words[0] == "None" else words[0]


def _as_words(value: Any) -> list[str]:
    return [str(getattr(value, "full_id", value))]


def run_guarded(command: Callable[[], None]) -> None:
    """Run a command, and turn an error that the user can fix into one line and exit code 2."""
    try:
        command()
    except BrokenPipeError:  # The reader has closed the pipe, as `head` does.
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TichujaxError, OSError) as error:
        say(f"error: {error}")
        sys.exit(2)
    except (MemoryError, RuntimeError) as error:  # JAX reports it as a RuntimeError.
        if not isinstance(error, MemoryError) and "out of memory" not in str(error).lower():
            raise
        say("error: out of memory: try fewer games at once")
        sys.exit(2)
    except KeyboardInterrupt:
        sys.exit(130)


def say(progress: str) -> None:
    """Print a line of progress to standard error, with control characters escaped."""
    print(printable(progress), file=sys.stderr, flush=True)
