"""Measure coverage, test sizes, false alarms and models' errors, for the tables in the docs."""

import sys
import types
import warnings

import jax
import jax.numpy as jnp
import numpy as np
from jax import random

import jboot
from benchmarks import report
from jboot import ensemble, schemes, stats

METHODS = ["percentile", "basic", "normal", "bca", "abc", "calibrated", "studentized"]
FIVE = [("normal mean", 10), ("exponential mean", 20), ("lognormal mean", 30)]
FIVE += [("normal variance", 20), ("exponential variance", 50)]


def normal(key, n):
    return random.normal(key, (n,))


def exponential(key, n):
    return random.exponential(key, (n,))


def lognormal(key, n):
    return jnp.exp(normal(key, n))


def correlated(key, n):
    x, noise = random.normal(key, (2, n))
    return x, 0.6 * x + 0.8 * noise


def regression(key, n):
    x, noise = random.normal(key, (2, n))
    return jnp.column_stack([x, jnp.ones(n)]), x + (0.5 + abs(x)) * noise


def cluster_labels(count):
    return np.repeat(np.arange(count), 2 + 3 * (np.arange(count) % 4))


def clustered(key, count):
    labels, (first, second) = cluster_labels(count), random.split(key)
    return normal(first, count)[labels] + normal(second, len(labels))


def autoregressive(key, n):
    def step(value, shock):
        return (0.5 * value + shock,) * 2

    return jax.lax.scan(step, 0.0, normal(key, n + 50))[1][50:]


def batch_means_error(x):
    """From the means of blocks as long as the scheme's, so that a resample's are independent."""
    means = x.reshape(-1, block_length(len(x))).mean(axis=1)
    return means.std() / len(means) ** 0.5


def block_length(n):
    return {50: 5, 200: 10, 1000: 20}[n]


# Name: simulator, statistic, truth, sizes.
CASES = {
    "normal mean": (normal, stats.mean, 0, (10, 30, 100)),
    "exponential mean": (exponential, stats.mean, 1, (20, 100)),
    "lognormal mean": (lognormal, stats.mean, np.exp(0.5), (30, 100, 300)),
    "normal variance": (normal, stats.var, 1, (20, 100)),
    "exponential variance": (exponential, stats.var, 1, (50, 300)),
    "lognormal median": (lognormal, stats.median, 1, (11, 30, 100)),
    "correlation of 0.6": (correlated, stats.correlation, 0.6, (15, 50, 200)),
    "slope, unequal variances": (regression, stats.ols, [1, 0], (20, 50, 200)),
    "mean, n clusters of 2 to 11": (clustered, stats.mean, 0, (8, 20, 60)),
    "mean, autocorrelation 0.5": (autoregressive, stats.mean, 0, (50, 200, 1000)),
}


def coverages(name, n):
    simulate, statistic, truth, _ = CASES[name]
    options, methods = {}, list(METHODS)
    if simulate is clustered:
        options = {"scheme": schemes.Cluster(cluster_labels(n))}
    if simulate is autoregressive:
        options = {
            "scheme": schemes.CircularBlock(block_length(n)),
            "studentize": batch_means_error,
        }
        methods = ["percentile", "basic", "normal", "studentized"]
    if statistic is stats.median:
        methods.remove("abc")
    # The double bootstrap is a thousand times the work, so only small means get it.
    slow = ["calibrated"] * (n <= 50 and statistic in (stats.mean, stats.var, stats.correlation))
    runs = [
        (
            [m for m in methods if m in METHODS[:4] + METHODS[6:]],
            40_000 if (name, n) in FIVE else 4000,
        )
    ]
    runs += [([m for m in methods if m == "abc"], 4000), ([m for m in methods if m in slow], 1000)]
    found = {}
    for chosen, count in runs:
        if chosen:
            found |= jboot.coverage(
                lambda key: simulate(key, n),
                statistic,
                truth,
                key=n,
                n_datasets=count,
                n_resamples=999,
                methods=chosen,
                **options,
            ).coverage
    return {method: 100 * np.ravel(value)[0] for method, value in found.items()}


def coverage_table():
    found = {}
    for name, case in CASES.items():
        for n in case[3]:
            found[name, n] = coverages(name, n)
            print(name, n, {m: round(float(v), 1) for m, v in found[name, n].items()}, flush=True)
    rows = [
        [name, n, *(f"{row[m]:.1f}" if m in row else "" for m in METHODS)]
        for (name, n), row in found.items()
    ]
    distances = [f"{np.mean([abs(found[case][m] - 95) for case in FIVE]):.2f}" for m in METHODS]
    for row in rows:
        row[0] += " †" * (tuple(row[:2]) in FIVE)
    return report.table(
        ["Case", "n", *METHODS], [*rows, ["Mean distance from 95 over †", "", *distances]]
    )


def size_table():
    def permutation(kind, statistic):
        return lambda data, key: jboot.permutation_test(
            data, statistic, kind=kind, key=key, n_resamples=199
        )

    def wild(count, distribution):
        labels = cluster_labels(count)
        x = np.column_stack([labels % 2, np.ones(len(labels))])
        options = {"coefficient": 0, "n_resamples": 199, "distribution": distribution}
        return (
            lambda key: clustered(key, count),
            lambda y, key: jboot.wild_cluster_test(x, y, labels, key=key, **options),
        )

    def p_value(**options):
        return lambda x, key: jboot.bootstrap(x, np.mean, key=key, n_resamples=199, **options)

    def two(key):
        return tuple(jnp.split(lognormal(key, 30), [10]))

    def max_t(data, key):
        return permutation("independent", stats.difference(stats.mean))(
            data, key
        ).adjusted_p_value.min()

    studies = {
        "Permutation, lognormal samples of 10 and 20": (
            two,
            permutation("independent", stats.difference(np.mean)),
        ),
        "Sign flips, 15 rows": (lambda key: normal(key, 15) ** 3, permutation("samples", np.mean)),
        "Pairings, correlation of 20 rows": (
            lambda key: tuple(lognormal(key, 40).reshape(2, 20)),
            permutation("pairings", stats.correlation),
        ),
        "Max-T, any of 20 columns": (
            lambda key: tuple(lognormal(key, 400).reshape(2, 10, 20)),
            max_t,
        ),
        "Wild cluster, 6 clusters, Webb": wild(6, "webb"),
        "Wild cluster, 12 clusters": wild(12, "rademacher"),
        "Wild cluster, 40 clusters": wild(40, "rademacher"),
        "`p_value`, studentized, exponential mean of 20": (
            lambda key: exponential(key, 20) - 1,
            p_value(studentize=True),
        ),
        "`p_value`, BCa, the same": (lambda key: exponential(key, 20) - 1, p_value()),
    }
    rows = [
        [name, f"{100 * jboot.power(*study, key=0, n_datasets=20_000).power:.1f}%"]
        for name, study in studies.items()
    ]
    return report.table(["Test of a true null at 5%", "Rejects"], rows)


def alarm_table():
    generator = np.random.default_rng(0)
    cases = {
        "normal mean": (generator.standard_normal, stats.mean),
        "normal median": (generator.standard_normal, stats.median),
        "normal standard deviation": (generator.standard_normal, stats.std),
        "correlation": (
            lambda n: generator.standard_normal((n, 2)) @ [[1, 1], [0, 1]],
            stats.correlation,
        ),
        "proportion of 0.3": (lambda n: generator.random(n) < 0.3, stats.mean),
        "exponential mean": (generator.standard_exponential, stats.mean),
        "lognormal mean": (lambda n: generator.lognormal(size=n), stats.mean),
        "Pareto(1.5) mean: infinite variance": (lambda n: generator.pareto(1.5, n), stats.mean),
        "Cauchy mean: infinite variance": (generator.standard_cauchy, stats.mean),
    }

    def share(draw, statistic, n):
        results = (jboot.bootstrap(draw(n), statistic, key=key) for key in range(500))
        return f"{np.mean([bool(result.doubts()) for result in results]):.1%}"

    rows = [[name, *(share(*case, n) for n in (30, 100, 1000))] for name, case in cases.items()]
    return report.table(["Data", "n = 30", "n = 100", "n = 1,000"], rows)


def one_tree(tree, x, y, new_x, seed):
    found = np.asarray(tree.predict(tree.fit(random.key(seed), x, y), new_x))
    return found if found.ndim == 1 else found.argmax(axis=1)


def model_table():
    from sklearn import datasets, model_selection
    from sklearn import ensemble as scikit

    def errors(x, y, task, seed):
        kind, features = ("Regressor", 0.5) if task == "regression" else ("Classifier", "sqrt")
        x, new_x, y, new_y = model_selection.train_test_split(
            x, y, test_size=1 / 3, random_state=seed
        )
        tree, ours = ensemble.Tree(task), {"key": seed, "task": task}
        models = [
            types.SimpleNamespace(predict=lambda new: one_tree(tree, x, y, new, seed)),
            ensemble.bag(tree, x, y, **ours),
            ensemble.forest(x, y, **ours),
            getattr(scikit, f"RandomForest{kind}")(max_features=features, random_state=seed).fit(
                x, y
            ),
            ensemble.boost(x, y, **ours),
            getattr(scikit, f"GradientBoosting{kind}")(subsample=0.7, random_state=seed).fit(x, y),
        ]
        scale = 1 if task == "regression" else 100
        return [scale * np.mean((model.predict(new_x) - new_y) ** 2) for model in models]

    cases = {
        "Diabetes": (*datasets.load_diabetes(return_X_y=True), "regression"),
        "Breast cancer": (*datasets.load_breast_cancer(return_X_y=True), "classification"),
        "Friedman 1": (*datasets.make_friedman1(1500, noise=1, random_state=0), "regression"),
    }
    rows = []
    for name, case in cases.items():
        found = np.array([errors(*case, seed) for seed in range(10)])
        rows.append(
            [
                name,
                *(
                    " ± ".join(f"{v:.{0 if m > 99 else 2}f}" for v in (m, s))
                    for m, s in zip(found.mean(0), found.std(0, ddof=1), strict=True)
                ),
            ]
        )
    heading = [
        "Data",
        "One tree",
        "Bagged",
        "Forest",
        "scikit-learn's",
        "Boosted",
        "scikit-learn's",
    ]
    return report.table(heading, rows)


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    jax.config.update("jax_enable_x64", True)
    tables = {
        "coverage": coverage_table,
        "sizes": size_table,
        "alarms": alarm_table,
        "models": model_table,
    }
    for name in sys.argv[1:] or tables:
        report.rewrite("models.md" if name == "models" else "choosing.md", name, tables[name]())
