"""Tables with a planted leak, and honest tables that look as if they had one."""

import json

import numpy as np
import polars as pl
import pytest

import tablewood as tw

LEAKS, HONEST = {}, {}
START = np.datetime64("2020-01-01")


class Base:
    """Honest columns that explain part of an amount, of two classes, of a rare class and of six classes."""

    def __init__(self, seed, rows=1500):
        self.random = random = np.random.default_rng(seed)
        self.rows = rows
        self.x = x = random.normal(size=(5, rows))
        self.columns = {f"x{i}": x[i] for i in range(5)} | {"shop": random.choice(list("abcde"), rows)}
        signal = x[0] + 0.7 * x[1] + 0.7 * self.noise()
        self.amount = np.round(100 * np.exp(0.5 * signal), 2)
        self.binary = (signal > 0.3).astype(int)
        self.rare = (signal > np.quantile(signal, 0.96)).astype(int)
        self.six = np.array(list("ABCDEF"))[np.digitize(signal, np.quantile(signal, np.arange(1, 6) / 6))]
        self.day = START + random.integers(0, 900, rows)

    def noise(self):
        return self.random.normal(size=self.rows)

    def some(self, share):
        return self.random.random(self.rows) < share

    def whole(self, low, high):
        return self.random.integers(low, high, self.rows)

    def table(self, y, **more):
        columns = [pl.Series(name, values, nan_to_null=True) for name, values in (self.columns | more).items()]
        return pl.DataFrame(columns), y

    def sorted_table(self, y, **more):
        order = np.argsort(y, kind="stable")
        return self.table(y)[0][order].with_columns(**more), y[order]


def leak(name, mechanism, *columns):
    def enter(make):
        LEAKS[name] = make, mechanism, set(columns or ["z"])

    return enter


def where(mask, values, otherwise=np.nan):
    return np.where(mask, values, otherwise)


def shares(b, total, parts):
    cuts = np.round(b.random.dirichlet(np.ones(parts) * 2, b.rows).T * total, 2)
    return dict(zip("zwvuts", [*cuts[:-1], total - cuts[:-1].sum(axis=0)], strict=False))


def spoiled(b, values, share):
    return where(b.some(share), b.random.permutation(values), values)


def spread(days):
    dates = pl.Series(days).dt
    return {"due_year": dates.year(), "due_month": dates.strftime("%b"), "due_day": dates.day()}


def lag(b, late):
    return where(late == 1, b.whole(1, 20), -b.whole(0, 20))


leak("copy", "column")(lambda b: b.table(b.amount, z=b.amount))
leak("falling log", "column")(lambda b: b.table(b.amount, z=-np.log(b.amount)))
leak("noisy fee", "column")(lambda b: b.table(b.amount, z=0.07 * b.amount * (1 + 0.04 * b.noise())))
leak("some wrong rows", "column")(lambda b: b.table(b.amount, z=spoiled(b, b.amount * 1.2, 0.03)))
leak("copy with gaps", "column")(lambda b: b.table(b.amount, z=where(b.some(0.5), b.amount / 3)))
leak("copy or zero", "column")(lambda b: b.table(b.amount, z=b.some(0.4) * b.amount))
leak("rounded", "column")(lambda b: b.table(b.amount, z=np.round(b.amount, -1)))
leak("bands", "column")(
    lambda b: b.table(b.amount, z=np.array(["low", "mid", "top"])[np.digitize(b.amount, [80, 150])])
)
leak("above a limit", "column")(lambda b: b.table(b.amount, z=b.amount > 200))
leak("empty when small", "missingness")(lambda b: b.table(b.amount, z=where(b.amount > 120, b.noise())))
leak("mostly zero", "column")(lambda b: b.table(y := b.amount * b.rare, z=y * 0.3))
leak("two parts", "sum", "z", "w")(lambda b: b.table(b.amount, **shares(b, b.amount, 2)))
leak("five parts", "sum", *"zwvut")(lambda b: b.table(b.amount, **shares(b, b.amount, 5)))
leak("parts, some wrong", "sum", *"zwv")(lambda b: b.table(spoiled(b, b.amount, 0.02), **shares(b, b.amount, 3)))
leak("parts with gaps", "sum", "z", "w")(
    lambda b: b.table(b.amount, **{name: where(b.some(0.85), part) for name, part in shares(b, b.amount, 2).items()})
)
leak("a small part", "sum", "z", "w")(
    lambda b: b.table(b.amount, w=(w := np.round(b.amount * b.random.random(b.rows) / 20)), z=b.amount - w)
)
leak("revenue", "difference")(lambda b: b.table(b.amount, cost=(c := b.whole(100, 90_000)), z=b.amount + c))
leak("balance", "sum")(lambda b: b.table(b.amount, quote=(q := b.whole(50, 300)), z=b.amount - q))
leak("rate", "product")(lambda b: b.table(b.amount, area=(a := b.whole(20, 200)), z=np.round(b.amount / a, 3)))
leak("total", "ratio")(lambda b: b.table(b.amount, units=(u := b.whole(1, 40)), z=b.amount * u))
leak("log of a sum", "sum", "z", "w")(lambda b: b.table(np.log1p(b.amount), **shares(b, b.amount, 2)))
leak("a remainder", "sum")(lambda b: b.table(b.amount + 50, fee=(f := b.whole(0, 50)), z=b.amount + 50 - f))
leak("a passing mark", "sum", *"zwv")(lambda b: b.table(b.amount > 110, **shares(b, b.amount, 3)))
leak("duration", "dates")(lambda b: b.table(y := np.round(b.amount / 10).astype(int), first=b.day, z=b.day + y))
leak("sorted amounts", "order")(lambda b: b.sorted_table(b.amount, z=np.arange(b.rows)))
leak("status", "column")(
    lambda b: b.table(b.binary, z=where(b.binary, b.random.choice(["lost", "gone"], b.rows), "on"))
)
leak("flag, some wrong", "column")(lambda b: b.table(b.binary, z=b.binary ^ b.some(0.025)))
leak("flag of a rare class, some wrong", "column")(lambda b: b.table(b.rare, z=b.rare ^ b.some(0.004)))
leak("noisy label", "column")(lambda b: b.table(b.binary, z=b.binary + 0.2 * b.noise()))
leak("a score that was cut", "column")(lambda b: b.table(b.amount > 130, z=b.amount))
leak("two noisy labels", "column", "z", "w")(
    lambda b: b.table(b.binary, z=b.binary + 0.1 * b.noise(), w=-b.binary + 0.15 * b.noise())
)
leak("label with gaps", "column")(lambda b: b.table(b.binary, z=where(b.some(0.6), b.binary)))
leak("filled for one class", "missingness")(lambda b: b.table(b.binary, z=where(b.binary, b.noise())))
leak("a date for one class", "missingness")(lambda b: b.table(b.rare, z=where(b.rare, b.day, np.datetime64("NaT"))))
leak("filled for half of a class", "missingness")(lambda b: b.table(b.rare, z=where(b.rare & b.some(0.6), b.noise())))
leak("refund for most positives", "column")(lambda b: b.table(b.rare, z=b.rare * b.some(0.7) * b.amount))
leak("one class of six", "missingness")(lambda b: b.table(b.six, z=where(b.six == "C", b.noise())))
leak("a level for one class of six", "column")(
    lambda b: b.table(b.six, z=where(b.six == "D", "held", b.random.choice(["p", "q", "r"], b.rows)))
)
leak("codes of six classes", "column")(lambda b: b.table(b.six, z=np.unique(b.six, return_inverse=True)[1] * 5 % 7))
leak("late", "dates")(lambda b: b.table(b.binary, z=b.day + lag(b, b.binary), promised=b.day))
leak("late, by a third date", "dates")(
    lambda b: b.table(b.binary, z=b.day + lag(b, b.binary), b=b.day, a=b.day - b.whole(20, 50))
)
leak("late, in three columns", "dates")(lambda b: b.table(b.binary, **spread(b.day), z=b.day + lag(b, b.binary)))
leak("underpaid", "comparison")(lambda b: b.table(b.binary, z=(d := b.whole(100, 5000)) + lag(b, b.binary), due=d))
leak("sorted classes", "order")(lambda b: b.sorted_table(b.six, z=np.arange(b.rows) * 3 + 100))
leak("sorted, with text ids", "order")(
    lambda b: b.sorted_table(b.binary, z=pl.Series([f"C{row}" for row in range(b.rows)]))
)
leak("notes", "column")(
    lambda b: b.table(b.binary, z=[f"case {row} was {'lost' if y else 'won'}" for row, y in enumerate(b.binary)])
)

HONEST |= {
    "plain": lambda b: b.table(b.amount),
    "noise": lambda b: b.table(b.noise(), first=b.day, last=b.day + b.whole(0, 30), id=np.arange(b.rows)),
    "a good estimate": lambda b: b.table(b.amount, z=b.amount * np.exp(0.15 * b.noise())),
    "a good test": lambda b: b.table(b.binary, z=b.binary ^ b.some(0.08)),
    "a good test of a rare class": lambda b: b.table(b.rare, z=where(b.rare, b.some(0.85), b.some(0.01))),
    "a gate before a rare class": lambda b: b.table(b.rare, z=b.rare | b.some(0.1)),
    "telling gaps": lambda b: b.table(b.binary, z=where(b.some(0.2 + 0.5 * b.binary), b.noise())),
    "a weighted sum": lambda b: b.table(np.array([3, 2, -1.5, 1, 0.5]) @ b.x),
    "one large weight": lambda b: b.table(40 * b.x[0] + b.x[1] + b.x[2]),
    "a curve": lambda b: b.table(np.sin(b.x[0] * b.x[1]) + b.x[2] ** 2 + b.x[3]),
    "a noisy sum": lambda b: b.table(b.x[0] + b.x[1] + 0.1 * b.noise()),
    "a line": lambda b: b.table(b.x[0] + 0.1 * b.noise()),
    "a slope": lambda b: b.table(b.x[0] > b.x[1]),
    "a sum above a mark": lambda b: b.table(b.x[0] + b.x[1] + b.x[2] > 0.5),
    "a rule with an exception": lambda b: b.table(np.isin(b.columns["shop"], ["a", "b"]) | (b.x[0] > 1.9)),
    "either of two": lambda b: b.table((z := b.some(0.08)) | (b.x[0] > 1.6), z=z),
    "two far groups": lambda b: b.table(b.amount + 5000 * b.binary, z=b.binary),
    "closed days": lambda b: b.table(b.amount * (z := b.some(0.8)), z=z),
    "a price list": lambda b: b.table(
        (z := b.whole(0, 40)) * 37 % 41 + 0.3 * b.noise(), z=np.char.add("p", z.astype(str))
    ),
    "sorted, with no id": lambda b: b.sorted_table(b.six),
    "a trend": lambda b: b.table(
        np.arange(b.rows) + 40 * b.noise(), id=np.arange(b.rows), on=START + np.arange(b.rows)
    ),
    "clusters": lambda b: b.table(k := b.whole(0, 3), **{f"m{i}": (k + i) % 3 * 10 + b.noise() for i in range(3)}),
    "patients": lambda b: b.table(
        b.binary[who := b.whole(0, 150)], age=b.x[0][who], who=np.char.add("p", who.astype(str))
    ),
}


@pytest.mark.parametrize("name", LEAKS)
def test_a_planted_leak_is_named_with_its_mechanism_and_nothing_else_goes(name):
    make, mechanism, columns = LEAKS[name]
    for seed in range(2):
        found = tw.leaks(*make(Base(seed)), n_jobs=1)
        assert set(found.columns) == columns
        assert found.findings[0].evidence["mechanism"] == mechanism
        assert not found.leaves_nothing
        json.dumps([dict(one.evidence) for one in found.findings], allow_nan=False)


@pytest.mark.parametrize("name", HONEST)
def test_an_honest_table_keeps_its_columns(name):
    for seed in range(2):
        assert tw.leaks(*HONEST[name](Base(seed)), n_jobs=1).columns == ()
