"""What Almanac's shell commands share: subcommands, one-line errors, the actor and the progress bar."""

import argparse
import getpass
import os
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from importlib import import_module
from typing import Any

from django.core.exceptions import ImproperlyConfigured
from django.core.management.base import BaseCommand, CommandError, CommandParser, OutputWrapper

from journals.access.actors import Actor
from journals.access.reach import find_region
from journals.catalog.steps import Progress, no_progress
from journals.errors import CatalogError
from journals.models import DEFAULT_REGION, Region
from journals.shell import files, remote
from journals.spec.errors import MissingConsent, SpecError

# The exit code of a check that ran, and found journals that are not as they should be.
DIFFERS = 3


class Shell(argparse.Namespace):
    """The parsed arguments of one run, with its surroundings."""

    out: OutputWrapper
    err: OutputWrapper
    # Whether it runs in a server, for a client's `--server`.
    is_served = False

    def execute(self) -> None:
        if getattr(self, "server", None) is not None:  # spelt in full, it never gets this far
            raise CommandError(f"write {remote.OPTION} in full, on a command line")
        try:
            self.run(self)
        except MissingConsent as error:
            raise CommandError(error.for_shell()) from None
        except (CatalogError, SpecError, ImproperlyConfigured) as error:
            raise CommandError(str(error)) from None

    @property
    def actor(self) -> Actor:
        try:
            return Actor.unlimited(f"shell:{getpass.getuser()}")
        except (KeyError, OSError):  # a container's user often has no name
            return Actor.unlimited(f"shell:{os.getuid()}")

    def find_region(self) -> Region:
        return find_region(self.region, actor=self.actor)

    def read_file(self, path: str, limit: int) -> bytes:
        try:
            return files.read_path(path, limit)
        except OSError as error:
            raise CommandError(files.cannot_read(error)) from None

    def read_files(self, paths: Sequence[str], limit: int) -> list[tuple[str, bytes]]:
        """Call it before anything is changed or printed: with `--server`, the command then starts again."""
        try:
            return files.read_paths(paths, limit)
        except OSError as error:
            raise CommandError(files.cannot_read(error)) from None

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        if not self.err.isatty():
            yield no_progress
            return
        from rich import console, progress

        with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Reading", total=None)
            yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


def _once(action: Any) -> Any:
    class Once(action):
        def __call__(self, parser: Any, namespace: Any, *value: Any) -> None:
            given = vars(namespace).setdefault("_given", set())
            if self.dest in given:
                raise argparse.ArgumentError(
                    self, "is given twice; expected it once, with all that it should say"
                )
            given.add(self.dest)
            super().__call__(parser, namespace, *value)

    return Once


_ONCE: dict[Any, Any] = dict.fromkeys([None, "store"], _once(argparse._StoreAction))
_ONCE[argparse.BooleanOptionalAction] = _once(argparse.BooleanOptionalAction)


def refuse_repeats(parser: argparse.ArgumentParser) -> None:
    """For the options added after this. Left alone, `-l tenant=a -l env=prod` would mean all of prod."""
    for name, action in _ONCE.items():
        parser.register("action", name, action)


class Subcommands:
    def __init__(self, parser: CommandParser, served: Sequence[str] = ()) -> None:
        self._served = served
        self._parsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, run: Callable[[Shell], None], *, region: bool = True) -> CommandParser:
        """The function's docstring is the subcommand's help."""
        parser: CommandParser = self._parsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=run)
        refuse_repeats(parser)
        if region:
            parser.add_argument("--region", default=DEFAULT_REGION, help="default: %(default)s")
        if name in self._served:
            parser.add_argument(
                remote.OPTION,
                metavar="URL",
                help=f"run it there, with the API token in {remote.TOKEN_VARIABLE}",
            )
        return parser


class ShellCommand(BaseCommand):
    """Each of `modules`, in journals.shell, has `register(subcommands)`."""

    modules: tuple[str, ...] = ()
    # The subcommands that take `--server`. They must keep to `shell.actor`, whose reach may be limited.
    served: tuple[str, ...] = ()
    # The checks import every view, which would double the time that a command takes to start.
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        subcommands = Subcommands(parser, self.served)
        for module in self.modules:
            import_module(f"journals.shell.{module}").register(subcommands)

    def run_from_argv(self, argv: list[str]) -> None:
        """For the manage.py of a project that embeds Almanac. `almanac` looks before Django has loaded."""
        if remote.is_asked_for(argv[1:]):
            sys.exit(remote.run(argv[1:]))
        super().run_from_argv(argv)

    def handle(self, *_: Any, **options: Any) -> None:
        Shell(**options, out=self.stdout, err=self.stderr).execute()
