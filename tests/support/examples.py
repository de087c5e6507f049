"""Running the manual's examples against a real service.

A page's `sh` blocks run in order as one script, and so do its `python` blocks, in a folder that has only `.venv`.
A `make` command is checked with `make -n` instead, and 127.0.0.1:8000 stands for the test's service. Give any
other label, such as `text`, to a block that is not to be run.
"""

import re
import subprocess
import sys
from pathlib import Path

from tests.support.running import clean_environment
from tests.support.shared import ROOT

PAGES = (
    "README.md",
    "docs/walkthrough.md",
    "docs/python.md",
    "docs/forecasting.md",
    "docs/monitoring.md",
    "docs/validation.md",
)
LANGUAGES = ("sh", "python")

# An HTTP error must fail the script, though the pages leave that flag out.
PRELUDE = f"""set -euo pipefail
make() {{ command make -n -C '{ROOT}' "$@" > /dev/null; }}
curl() {{ command curl --show-error --fail-with-body "$@" || kill $$; }}
"""


def blocks(page, language):
    """Join a page's code blocks of one language into a script."""
    return "".join(re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.MULTILINE | re.DOTALL))


def is_within(script, other):
    """Say whether the other script has all the lines of this one, in the same order."""
    remaining = iter(other.splitlines())
    return all(line in remaining for line in script.splitlines() if line.strip())


def run(script, language, service, folder):
    (folder / ".venv").symlink_to(Path(sys.executable).parents[1])
    script = script.replace("127.0.0.1:8000", f"127.0.0.1:{service.port}")
    command = ["bash", "-c", PRELUDE + script] if language == "sh" else [sys.executable, "-c", script]
    environment = clean_environment() | {"no_proxy": "127.0.0.1"}
    return subprocess.run(command, cwd=folder, env=environment, capture_output=True, text=True, check=False)
