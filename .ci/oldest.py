"""Print the package's lower bounds as exact versions, to be used as constraints."""

from pathlib import Path

import tomllib

project = tomllib.loads(Path("pyproject.toml").read_text(encoding="utf-8"))["project"]
print("\n".join(requirement.replace(">=", "==") for requirement in project["dependencies"]))
