"""Runs a command for a client's `--server`: as the client's user, and with no files but the client's."""

import sys
from collections.abc import Sequence
from contextvars import ContextVar
from dataclasses import dataclass, field
from functools import cache
from io import StringIO
from typing import Any

from django.core.management import load_command_class
from django.core.management.base import CommandError, CommandParser, OutputWrapper

from journals.access.actors import Actor
from journals.shell.command import Shell, ShellCommand

Files = list[tuple[str, bytes]]

# Where the parser prints help and errors for this request.
_streams: ContextVar[tuple[StringIO, StringIO]] = ContextVar("streams")


@dataclass
class Answer:
    exit_code: int = 0
    out: str = ""
    err: str = ""
    # Paths among the arguments whose files the client must send. The command has then done nothing.
    needs: list[str] = field(default_factory=list)


class _FilesNeeded(Exception):
    pass


class _ServedShell(Shell):
    is_served = True
    client: Actor
    uploads: Files | None

    @property
    def actor(self) -> Actor:
        return self.client

    def read_files(self, paths: Sequence[str], limit: int) -> Files:
        if self.uploads is None:
            raise _FilesNeeded(*paths)
        return self.uploads

    def read_file(self, path: str, limit: int) -> bytes:
        return b"".join(data for _, data in self.read_files([path], limit))


def serve_command(arguments: Sequence[str], uploads: Files | None, *, actor: Actor) -> Answer:
    """`arguments` are those after `journals`."""
    out, err, answer = StringIO(), StringIO(), Answer()
    try:
        options = _parse(arguments, out, err)
        _ServedShell(
            **options, out=OutputWrapper(out), err=OutputWrapper(err), client=actor, uploads=uploads
        ).execute()
    except _FilesNeeded as needed:
        answer.needs = list(needed.args)
    except CommandError as error:
        err.write(f"CommandError: {error}\n")
        answer.exit_code = error.returncode
    except SystemExit as stop:
        answer.exit_code = int(stop.code or 0)
    answer.out, answer.err = out.getvalue(), err.getvalue()
    return answer


def _parse(arguments: Sequence[str], out: StringIO, err: StringIO) -> dict[str, Any]:
    parser, served = _parser()
    if not arguments or arguments[0] not in served:
        raise CommandError(f"--server runs only these commands: {', '.join(served)}")
    _streams.set((out, err))
    options = vars(parser.parse_args(arguments))
    if options.get("watch"):
        raise CommandError("--watch does not work with --server; watch over gRPC instead")
    return options


class _Parser(CommandParser):
    def _print_message(self, message: str, file: Any = None) -> None:
        out, err = _streams.get()
        (out if file is sys.stdout else err).write(message)


@cache  # building it takes longer than a small listing does
def _parser() -> tuple[CommandParser, Sequence[str]]:
    """It has none of Django's own options, such as --settings."""
    command = load_command_class("journals", "journals")
    assert isinstance(command, ShellCommand)
    parser = _Parser(prog="almanac journals", called_from_command_line=True)
    command.add_arguments(parser)
    return parser, command.served
