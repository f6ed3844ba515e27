"""Time `selective` and its peers on the same data, on one thread, and print a Markdown table.

    python benchmarks/peers.py --envs DIR

Each Python peer is installed in a virtual environment of its own under DIR. R's
selectiveInference is used where it is installed. A time covers selection and all tests, with
sigma known, and is the median over the data sets. The drivers in peers/ hold the peers' side of
each workload.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import timeit
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from threadpoolctl import threadpool_limits

import selective as sel

DRIVERS = Path(__file__).with_suffix("")
ONE_THREAD = dict.fromkeys(["OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"], "1")
R_PEER = "selectiveInference"
REQUIREMENTS = {
    "si4pipeline": ["si4pipeline==1.0.1", "sicore==3.0.0", "scikit-learn==1.9.1"],
    "parametric-si": ["numpy==1.26.4", "scipy", "scikit-learn", "portion", "mpmath"],
    "lassoinf": ["lassoinf==0.2.1", "scikit-learn==1.9.1"],
}
N_ROWS, N_COLUMNS = 100, 200
PATIENCE = {"parametric-si": 40}  # seconds for all the data sets; some of its searches go on
ALPHAS = (0.5, 0.4, 0.3, 0.25, 0.2)
TITLES = {
    "stepwise": "stepwise, 8 steps",
    "stepwise_cv": "stepwise, 5-fold CV over 1 to 8 steps",
    "grouped": "stepwise, groups of 4, 8 steps",
    "lar": "LAR, 8 steps",
    "lasso": "lasso, alpha=0.25",
    "lasso_cv": "lasso, 5-fold CV over 5 penalties",
    "lasso_randomized": "lasso, alpha=0.25, randomize=0.2",
}


@dataclass(frozen=True)
class Case:
    peer: str
    workload: str
    event: str  # what the peer conditions on
    condition: str  # our nearest event
    differs: str = ""  # why the p-values cannot be compared, if they cannot
    level: float | None = None  # of the intervals, where the peer computes them
    columns: int = N_COLUMNS  # fewer where the peer would take minutes


CASES = [
    Case("si4pipeline", "stepwise", "selected set", "model"),
    Case("si4pipeline", "stepwise_cv", "selected set", "model"),
    Case("si4pipeline", "lasso", "selected set", "model"),
    Case("si4pipeline", "lasso_cv", "selected set", "model", "its CV refits by least squares"),
    Case("parametric-si", "stepwise", "selected set", "model", "it ranks by X'residual", 0.95, 15),
    Case("parametric-si", "lar", "selected set", "model", "it does not scale", 0.95, 15),
    Case("parametric-si", "lasso", "selected set", "model", level=0.95, columns=15),
    Case(
        "parametric-si",
        "lasso_cv",
        "selected set, penalty",
        "model",
        "its CV refits by least squares",
        0.95,
        15,
    ),
    Case("lassoinf", "lasso", "selected set, signs", "path", "two-sided, slight noise", 0.95),
    Case("lassoinf", "lasso_randomized", "selected set, signs", "model", "other noise", 0.95),
    Case(R_PEER, "stepwise", "order, signs at entry", "path", "ours leaves signs free", 0.9),
    Case(R_PEER, "grouped", "order, direction", "path"),
    Case(R_PEER, "lar", "order, all columns' signs", "path", "ours fixes fewer signs", 0.9),
    Case(R_PEER, "lasso", "selected set, signs", "path", level=0.9),
]


def make_data(seed, columns):
    """Independent normal columns, five coefficients of 1, and sigma = 1."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((N_ROWS, columns))
    return X, X[:, :5].sum(axis=1) + rng.standard_normal(N_ROWS)


def prepare(peer, envs):
    """Return the command that starts the peer's driver, installing a Python peer if need be."""
    if peer == R_PEER:
        subprocess.run(["Rscript", "-e", f"library({peer})"], check=True, capture_output=True)
        return ["Rscript", DRIVERS / f"run_{peer}.R"]
    python = envs / peer / ("Scripts/python.exe" if os.name == "nt" else "bin/python")
    if not python.exists():
        subprocess.run([sys.executable, "-m", "venv", envs / peer], check=True)
    install = [python, "-m", "pip", "install", "--quiet", *REQUIREMENTS[peer]]
    subprocess.run(install, check=True, stdout=sys.stderr)
    if peer == "parametric-si":  # it asks for scikit-learn under a name that no longer installs
        subprocess.run([*install, "--no-deps", f"{peer}==1.0.4"], check=True, stdout=sys.stderr)
    return [python, DRIVERS / f"run_{peer}.py"]


def run_peer(command, case, data):
    with tempfile.TemporaryDirectory() as folder:
        paths = [Path(folder, f"{i}.csv") for i in range(len(data))]
        for path, (X, y) in zip(paths, data, strict=True):
            np.savetxt(path, np.column_stack([y, X]), delimiter=",")
        output = subprocess.check_output(
            [*command, case.workload, *paths],
            env=os.environ | ONE_THREAD,
            timeout=PATIENCE.get(case.peer),
        )
    return json.loads(output)


def run_ours(case, X, y, folds):
    """Return the seconds that the matching call takes, and its p-values by term."""
    cv = sel.CV(np.array(folds) if folds else 5)
    lasso = sel.Lasso(0.25, standardize=False)
    procedure, options = {
        "stepwise": (sel.Stepwise(8), {}),
        "stepwise_cv": (sel.Stepwise(cv, max_steps=8), {}),
        "grouped": (sel.Stepwise(8), {"groups": np.arange(X.shape[1]) // 4}),
        "lar": (sel.LAR(8), {}),
        "lasso": (lasso, {}),
        "lasso_cv": (sel.Lasso(cv, alphas=ALPHAS, standardize=False), {}),
        "lasso_randomized": (lasso, {"randomize": 0.2, "rng": 0}),
    }[case.workload]
    options |= {"condition": case.condition, "intercept": case.peer in ("lassoinf", R_PEER)}

    def analyse():
        result = sel.infer(procedure, X, y, sigma=1.0, **options)
        if case.level:
            result.conf_int(case.level)
        return dict(zip(result.terms, result.pvalue, strict=True))

    with threadpool_limits(1):
        pvalues = analyse()  # also the warm-up
        calls, seconds = timeit.Timer(analyse).autorange()
    return seconds / calls, pvalues


def largest_difference(runs, our_pvalues):
    differences = []
    for run, ours in zip(runs, our_pvalues, strict=True):
        if set(run["terms"]) != set(ours):
            return "different terms selected"
        differences += [ours[t] - p for t, p in zip(run["terms"], run["pvalues"], strict=True)]
    return f"{np.nanmax(np.abs(differences)):.1e}"


def compare(case, command, n_data_sets):
    """Return the case's row of the table."""
    data = [make_data(seed, case.columns) for seed in range(n_data_sets)]
    intervals, columns = (
        ", intervals" * bool(case.level),
        f", p={case.columns}" * (case.columns != N_COLUMNS),
    )
    work = [TITLES[case.workload] + intervals + columns, case.event, f'`"{case.condition}"`']
    try:
        report = run_peer(command, case, data)
    except subprocess.TimeoutExpired as error:
        our_time = np.median([run_ours(case, *xy, None)[0] for xy in data])
        return [
            case.peer,
            *work,
            f"stopped after {error.timeout:.0f} s",
            f"{1e3 * our_time:,.2f}",
            "",
            "",
        ]
    runs = report["runs"]
    ours = [run_ours(case, *xy, run.get("folds")) for xy, run in zip(data, runs, strict=True)]
    seconds, pvalues = zip(*ours, strict=True)
    peer_time, our_time = np.median([run["seconds"] for run in runs]), np.median(seconds)
    return [
        f"{case.peer} {report['version']}",
        *work,
        f"{1e3 * peer_time:,.1f}",
        f"{1e3 * our_time:,.2f}",
        f"{peer_time / our_time:,.0f}",
        f"not comparable: {case.differs}" if case.differs else largest_difference(runs, pvalues),
    ]


def print_row(cells):
    print("|", " | ".join(cells), "|", flush=True)


def main():
    peers = [*REQUIREMENTS, R_PEER]
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--envs", type=Path, required=True, help="folder for the environments")
    parser.add_argument("--peers", nargs="+", choices=peers, default=peers)
    parser.add_argument("--data-sets", type=int, default=3, help="data sets per workload")
    args = parser.parse_args()

    commands = {}
    for peer in args.peers:
        try:
            commands[peer] = prepare(peer, args.envs)
        except (OSError, subprocess.CalledProcessError) as error:
            print(f"Skipping {peer}, which is not installed: {error}", file=sys.stderr)

    print(f"n={N_ROWS}, p={N_COLUMNS}, median of {args.data_sets} data sets, one thread\n")
    header = ["Peer", "Workload", "Peer conditions on", "Our `condition`"]
    print_row([*header, "Peer (ms)", "Ours (ms)", "Ratio", "Largest p-value difference"])
    print_row(["---"] * 4 + ["---:"] * 3 + ["---"])
    for case in CASES:
        if case.peer in commands:
            print_row(compare(case, commands[case.peer], args.data_sets))


if __name__ == "__main__":
    main()
