"""What all commands share: reading flags, and ending with a one-line error.

Nothing here imports JAX before a command needs it.
"""

import contextlib
import dataclasses
import functools
import gc
import os
import shutil
import sys
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from decimal import Decimal
from importlib import metadata
from pathlib import Path
from typing import Annotated, Any, NoReturn, TypeVar, Union, get_args

import tyro
from tyro.conf import UseAppendAction, arg
from tyro.constructors import ConstructorRegistry, PrimitiveConstructorSpec, PrimitiveTypeInfo

import tichujax
from tichujax.support.errors import TichujaxError, printable
from tichujax.support.registry import import_outside


@dataclass(frozen=True)
class Common:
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
        bool, arg(help="Compile everything anew, and keep none of it.", help_behavior_hint="")
    ] = False

    def apply(self) -> None:
        import jax

        from tichujax.compute.cache import use_cache

        gc.set_threshold(100_000)  # tracing makes millions of objects, and hardly any garbage
        if self.no_cache:
            jax.config.update("jax_enable_compilation_cache", False)
        use_cache()
        _mention_an_idle_gpu()
        for module in self.modules:
            if module.endswith(".py") or Path(module).name != module:
                _import_file(module)
            else:
                import_outside(module)


@functools.cache  # once, though a command may read its flags twice
def _mention_an_idle_gpu() -> None:
    if notice := idle_gpu_notice():
        print(notice, file=sys.stderr)


def _import_file(name: str) -> None:
    """As a module of its folder, so that it finds its neighbours and new processes find it."""
    path = Path(name).expanduser().resolve()
    if not (path.is_file() and path.suffix == ".py") and not (path / "__init__.py").is_file():
        raise TichujaxError(f"cannot import {name}: there is no such .py file or package")
    if str(path.parent) not in sys.path:
        sys.path.append(str(path.parent))
    found = getattr(import_outside(path.stem), "__file__", None)
    if found is None or Path(found).resolve() not in (path, path / "__init__.py"):
        raise TichujaxError(f"cannot import {name}: another module is called {path.stem}")


def idle_gpu_notice() -> str | None:
    if not shutil.which("nvidia-smi") or os.getenv("JAX_PLATFORMS") == "cpu":
        return None
    if any("cuda" in plugin.name for plugin in metadata.entry_points(group="jax_plugins")):
        return None  # if it fails to load, JAX says why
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

_MOST_DIGITS = 30
_KINDS = ConstructorRegistry()


def choose(
    choices: Mapping[str, str], argv: Sequence[str], command: str, about: str
) -> tuple[str, list[str]]:
    """The subcommand, and the other words for it to `parse`.

    tyro sees only the words up to the subcommand, so that no other's module is imported.
    """
    argv = list(argv) or ["--help"]
    words = enumerate(zip(["", *argv], argv, strict=False))
    at = next((n for n, (last, word) in words if word in choices and last != "--import"), len(argv))
    kinds = tuple(
        Annotated[
            dataclasses.make_dataclass(name, []), tyro.conf.subcommand(name, description=text)
        ]
        for name, text in choices.items()
    )
    chosen = "chosen", Annotated[Union[kinds], tyro.conf.arg(name="")]  # noqa: UP007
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
    """As `parse`, for flags that need not make sense yet. It has the fields of `Common` too."""
    unchecked = _with_common([], flags.__doc__, flags)
    read = _read(unchecked, argv, command, None if defaults is None else unchecked(**defaults))
    Common(**values_of(read, Common)).apply()
    return read


def values_of(flags: Any, kind: Any) -> dict[str, Any]:
    """The fields that the dataclass `kind` has too. Unlike `asdict`, it takes none apart."""
    return {f.name: getattr(flags, f.name) for f in dataclasses.fields(kind) if f.init}


def _with_common(fields: list[Any], about: str | None, *bases: Any) -> Any:
    common = [(field.name, field.type, field.default) for field in dataclasses.fields(Common)]
    return dataclasses.make_dataclass(
        "Flags",
        [*fields, *common],
        bases=bases,
        namespace={"__doc__": about, "__post_init__": lambda self: None},
        frozen=all(base.__dataclass_params__.frozen for base in bases),
        kw_only=True,
    )


def _read(kind: Any, argv: Sequence[str], command: str, default: Any = None) -> Any:
    return tyro.cli(
        kind,
        args=list(argv),
        prog=f"tichujax {command}".strip(),
        default=tyro.MISSING_NONPROP if default is None else default,
        # With pairs off, a flag that `default` has set could not be given again.
        config=(tyro.conf.FlagCreatePairsOff,) if default is None else (),
        registry=_KINDS,
    )


@_KINDS.primitive_rule
def _one_word(info: PrimitiveTypeInfo) -> PrimitiveConstructorSpec | None:
    """A whole number may have an exponent, and a game, an agent or a reward is its name."""
    kinds = get_args(info.type)
    if info.type is int:
        return PrimitiveConstructorSpec(1, "INT", _whole, lambda x: type(x) is int, _written)
    if str in kinds and any(getattr(kind, "__name__", "") == "Env" for kind in kinds):
        either = str | tichujax.Env
        return PrimitiveConstructorSpec(
            1, "STR", "".join, lambda x: isinstance(x, either), _written
        )
    if str in kinds and any(getattr(kind, "__name__", "") in ("Agent", "Reward") for kind in kinds):
        return PrimitiveConstructorSpec(1, "NAME", _name, lambda x: True, _written)
    return None


def _whole(words: list[str]) -> int:
    with contextlib.suppress(ArithmeticError):
        number = Decimal(words[0])
        if number.is_finite() and number.adjusted() < _MOST_DIGITS and number == int(number):
            return int(number)
    raise ValueError(f"{words[0]!r} is not a whole number such as 4096, 10_000 or 2.5e6")


def _name(words: list[str]) -> str | None:
    return None if words[0] == "None" else words[0]


def _written(value: Any) -> list[str]:
    return [str(getattr(value, "full_id", value))]


def run_guarded(command: Callable[[], None]) -> None:
    """Run a command, and end the process with one line if the user can mend what went wrong."""
    try:
        command()
    except BrokenPipeError:  # the reader has left, as `head` does
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    except (TichujaxError, OSError) as error:
        fail(str(error))
    except (MemoryError, RuntimeError) as error:  # JAX raises the second
        if not isinstance(error, MemoryError) and "out of memory" not in str(error).lower():
            raise
        fail("out of memory: try fewer games at once")
    except KeyboardInterrupt:
        sys.exit(130)


def say(progress: str) -> None:
    print(printable(progress), file=sys.stderr, flush=True)


def fail(message: str) -> NoReturn:
    print(f"error: {printable(message)}", file=sys.stderr)
    sys.exit(2)
