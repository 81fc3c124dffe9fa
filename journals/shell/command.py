"""What Almanac's shell commands share: subcommands, one-line errors, the actor and the progress bar."""

import argparse
import getpass
import os
from collections.abc import Callable, Iterator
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
from journals.spec.errors import SpecError


class Shell(argparse.Namespace):
    """The parsed arguments of one run, with its surroundings."""

    out: OutputWrapper
    err: OutputWrapper

    @property
    def actor(self) -> Actor:
        try:
            return Actor.unlimited(f"shell:{getpass.getuser()}")
        except (KeyError, OSError):  # a container's user often has no name
            return Actor.unlimited(f"shell:{os.getuid()}")

    def find_region(self) -> Region:
        return find_region(self.region, actor=self.actor)

    def read_file(self, path: str, limit: int) -> bytes:
        """At most one byte past the limit, which is enough for the reader to refuse it."""
        try:
            with open(0 if path == "-" else path, "rb", closefd=path != "-") as file:
                return file.read(limit + 1)
        except OSError as error:
            raise CommandError(f"cannot read {path}: {error.strerror}") from None

    @contextmanager
    def progress(self) -> Iterator[Progress]:
        if not self.err.isatty():
            yield no_progress
            return
        from rich import console, progress

        with progress.Progress(console=console.Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Reading", total=None)
            yield lambda stage, done, total: bar.update(task, description=stage, completed=done, total=total)


class Subcommands:
    def __init__(self, parser: CommandParser) -> None:
        self._parsers = parser.add_subparsers(required=True, metavar="COMMAND")

    def add(self, name: str, run: Callable[[Shell], None], *, region: bool = True) -> CommandParser:
        """The function's docstring is the subcommand's help."""
        parser: CommandParser = self._parsers.add_parser(name, help=run.__doc__, description=run.__doc__)
        parser.set_defaults(run=run)
        if region:
            parser.add_argument("--region", default=DEFAULT_REGION, help="default: %(default)s")
        return parser


class ShellCommand(BaseCommand):
    """Each of `modules`, in journals.shell, has `register(subcommands)`."""

    modules: tuple[str, ...] = ()
    # The checks import every view, which would double the time that a command takes to start.
    requires_system_checks: list[str] = []

    def add_arguments(self, parser: CommandParser) -> None:
        subcommands = Subcommands(parser)
        for module in self.modules:
            import_module(f"journals.shell.{module}").register(subcommands)

    def handle(self, *_: Any, **options: Any) -> None:
        try:
            options["run"](Shell(**options, out=self.stdout, err=self.stderr))
        except (CatalogError, SpecError, ImproperlyConfigured) as error:
            raise CommandError(str(error)) from None
