"""True excess risk against the number of rows, with a table and a plot. It can be interrupted and run again.

python -m bench.rates [--seeds 3] [--plot docs/images/rates.png]
"""

import argparse

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import linregress

from bench.rates.series import SERIES, run_piece
from bench.resume import run_pieces

ROWS = (500, 2000, 8000, 32_000, 64_000)
PANELS = {
    "Smoothness and inputs": ["Hölder", "composition, 3 inputs", "composition, 20 inputs"],
    "Logistic classification": ["logistic, gibbs at λ = n", "logistic, gibbs at most_accurate", "logistic, erm"],
    "Dependence": ["Hölder", "Hölder, γ_ps = 0.2", "Hölder, γ_ps = 0.02"],
    "Temperature": ["Hölder", "Hölder, most_accurate", "Hölder, theory"],
}


def typical(runs, figure):
    """The geometric mean over the seeds, for each number of rows."""
    return np.exp([np.mean([np.log(run[figure]) for run in seeded]) for seeded in runs])


def print_table(results):
    print(f"| series | excess at {ROWS[0]:,} | at {ROWS[-1]:,} | weights at {ROWS[-1]:,} | fitted slope | theory |")
    print("|---|--:|--:|--:|--:|--:|")
    for name, runs in results.items():
        line = linregress(
            *np.log([(rows, run["excess"]) for rows, seeded in zip(ROWS, runs, strict=True) for run in seeded]).T
        )
        excess, weights = typical(runs, "excess"), typical(runs, "weights")[-1]
        slopes = f"{line.slope:.2f} ± {line.stderr:.2f} | {-runs[0][0]['exponent']:.2f}"
        print(f"| {name} | {excess[0]:.2g} | {excess[-1]:.2g} | {weights:.0f} | {slopes} |")
    print("\nThe oracle bound's least remainder:", typical(results["Hölder, theory"], "remainder").round(1))


def plot(results, path):
    figure = Figure(figsize=(10, 7.5), layout="constrained")
    for axes, (title, names) in zip(figure.subplots(2, 2).flat, PANELS.items(), strict=True):
        for name in names:
            excess, exponent = typical(results[name], "excess"), results[name][0][0]["exponent"]
            (line,) = axes.loglog(ROWS, excess, "o-", label=name)
            axes.loglog(ROWS, excess[0] * (np.array(ROWS) / ROWS[0]) ** -exponent, ":", color=line.get_color())
            if results[name][0][0]["remainder"]:
                axes.loglog(ROWS, typical(results[name], "remainder"), "k--", label="the oracle bound is above this")
        axes.set(title=title, xlabel="training rows", ylabel="true excess risk")
        axes.margins(y=0.3)
        axes.legend(frameon=False, fontsize="small", loc="upper center", ncols=2)
    figure.suptitle("Dotted lines have the theory's slope, without its logarithms")
    figure.savefig(path, dpi=90)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--plot", default="docs/images/rates.png")
    options = parser.parse_args()
    seeds = range(options.seeds)
    done = run_pieces("rates", run_piece, [(name, rows, seed) for seed in seeds for rows in ROWS for name in SERIES])
    results = {name: [[done[name, rows, seed] for seed in seeds] for rows in ROWS] for name in SERIES}
    print_table(results)
    plot(results, options.plot)


if __name__ == "__main__":
    main()
