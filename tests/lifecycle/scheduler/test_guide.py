"""The set-up in docs/scheduler.md, followed to the letter from an empty folder."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.installation import Installation
from tests.support.servers import ROOT, wait_until
from tests.support.serving import Child


@pytest.mark.slow
def test_the_guide_gives_a_working_scheduler(tmp_path, redis):
    page = (ROOT / "docs/scheduler.md").read_text().replace("redis://127.0.0.1:6379/0", redis.url())
    guide = page.partition("## Scheduling")[0]
    site = Installation(tmp_path, PATH=f"{Path(sys.executable).parent}:{os.environ['PATH']}")

    def shell(*lines):
        command = ["sh", "-ec", "\n".join(lines)]
        return subprocess.check_output(command, env=site.environment, cwd=tmp_path, text=True)

    (install, *start), (*commands, worker) = map(str.splitlines, re.findall(r"```sh\n(.*?)```", guide, re.S))
    assert install.startswith("pip install")  # here the checkout is on the path instead
    shell(*start)
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", guide, re.S):
        with (tmp_path / name).open("a") as file:
            file.write(code)
    shell(*commands)
    [(question, answer)] = re.findall(r"```console\n\$ (.*?)\n(.*?)```", guide, re.S)
    assert shell(question) == "running\n"
    with Child(site, ["sh", "-c", f"exec {worker}"]):
        wait_until(lambda: shell(question) == answer)
