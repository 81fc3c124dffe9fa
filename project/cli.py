"""The `almanac` command, which is also `manage.py`. What needs no settings here starts without Django."""

import io
import os
import signal
import sys

from journals.shell import remote
from project.checkout import version


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # JSON and YAML are UTF-8 in any locale
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    arguments = sys.argv[1:]
    try:
        if arguments in (["--version"], ["version"]):
            print(f"almanac {version()}")
        elif remote.is_asked_for(arguments):
            sys.exit(remote.run(arguments))
        else:
            from project import local

            local.run(arguments)
        sys.stdout.flush()
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except BrokenPipeError:  # as in `journals list | head`
        os._exit(128 + signal.SIGPIPE)
    except OSError as error:  # such as a full disk
        if "--traceback" in arguments:
            raise
        print(f"almanac: {error}", file=sys.stderr)
        os._exit(1)  # an ordinary exit would try the write again
