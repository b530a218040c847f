"""The files that `mixstudy init` writes."""

import re
from importlib.resources import files
from pathlib import Path


def starting_files(spec: Path, arms: bool) -> dict[Path, str]:
    def text(name: str) -> str:
        return files(__name__).joinpath(name).read_text(encoding="utf-8")

    if not arms:
        return {spec: text("plain.toml")}
    # The ending keeps the module from hiding another, as random.py would.
    module = re.sub(r"\W|^(?=\d)", "_", spec.stem, flags=re.ASCII) + "_functions"
    return {
        spec: text("arms.toml").replace("MODULE", module),
        spec.with_name(f"{module}.py"): text("functions.py.txt"),
    }
