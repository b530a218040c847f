"""Run every shipped study, and copy its table, spec and chosen figures to results/published."""

import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
FIGURES = {
    "paper": ["predictive", "k_posterior", "dic_difference"],
    "heterogeneity": ["k_accuracy", "k_posterior", "label_switching", "dic_difference"],
    "dic_selection": ["dic_by_k", "k_selection"],
    "samplers_xue": ["k_posterior", "accuracy_vs_cost"],
    "samplers_five": ["k_posterior", "accuracy_vs_cost"],
    "priors": ["k_posterior", "k_accuracy"],
    "misspecification": ["k_posterior", "k_accuracy"],
}


def publish(name: str) -> None:
    folder, published = ROOT / "results" / name, ROOT / "results" / "published" / name
    spec = ROOT / "experiments" / f"{name}.toml"
    for command in (["run", spec, "--out", folder, "--recompute"], ["report", folder]):
        subprocess.run([sys.executable, "-m", "mixstudy", *command], check=True)
    shutil.rmtree(published, ignore_errors=True)
    published.mkdir(parents=True)
    figures = [
        f"report/figures/{figure}.{kind}" for figure in FIGURES[name] for kind in ("png", "csv")
    ]
    for file in ("manifest.json", "report/summary.csv", *figures):
        shutil.copy(folder / file, published)


if __name__ == "__main__":
    for study in sys.argv[1:] or FIGURES:
        publish(study)
