"""The forest benchmark's figures as Markdown: one table per comparison, then the targets."""

from dataclasses import dataclass
from statistics import geometric_mean

from forest_libraries import FASTFOREST, INTELEX, ONNX, OURS, SKLEARN

PEERS = (SKLEARN, INTELEX, FASTFOREST)


@dataclass(frozen=True)
class Comparison:
    title: str
    section: str
    figure: str
    unit: tuple[str, float]  # its name, and how many make one of the figure's own
    rivals: tuple[str, ...]  # the ratio is to the lowest of these on each task
    speed: bool  # the ratio is theirs / ours, and higher is better; otherwise ours / theirs
    on_average: float
    on_every_task: float | None
    shown: tuple[str, ...] = ()  # further libraries, for the reader

    def ratio(self, by_library):
        ours, theirs = by_library[OURS][self.figure], min(by_library[rival][self.figure] for rival in self.rivals)
        # A fit small enough to stay within the pages already resident shows no growth at all.
        ours, theirs = max(ours, 1e-12), max(theirs, 1e-12)
        return theirs / ours if self.speed else ours / theirs

    def meets(self, ratio, target):
        return ratio >= target if self.speed else ratio <= target

    def format(self, ratio):
        return f"{ratio:.2f}x" if self.speed else f"{ratio:.3f}"


SECONDS, MS, US, MB, LOSS = ("s", 1), ("ms", 1e3), ("µs", 1e6), ("MB", 1e-6), ("RMSE or log loss", 1)
COMPARISONS = [
    Comparison("Fit", "equal", "fit", SECONDS, PEERS, True, 5, 2.5),
    Comparison("Test loss", "equal", "loss", LOSS, (SKLEARN,), False, 1, 1.02, shown=PEERS[1:]),
    Comparison("Predicting a batch", "equal", "batch", MS, (*PEERS, ONNX), True, 2, 2),
    Comparison("Predicting one row", "equal", "row", US, (ONNX,), True, 1, 1),
    Comparison("Extra memory while fitting", "equal", "memory", MB, (SKLEARN,), False, 0.5, 0.5, shown=PEERS[1:]),
    Comparison("Model file", "equal", "file", MB, (SKLEARN,), False, 0.25, 0.25),
    Comparison("Defaults on the raw frame: test loss", "defaults", "loss", LOSS, (FASTFOREST,), False, 0.98, None),
    Comparison("Defaults on the raw frame: fit", "defaults", "fit", SECONDS, (FASTFOREST,), True, 3, None),
]
COMPILING_SECONDS, TITANIC_SECONDS = 20, 3


def markdown(results):
    """`results` is {"equal" or "defaults": {task: {library: figures}}, "startup": figures}; any may be absent."""
    parts, verdicts = [], []
    for comparison in COMPARISONS:
        if by_task := results.get(comparison.section):
            ratios = {task: comparison.ratio(by_library) for task, by_library in by_task.items()}
            parts.append(_details(comparison, by_task, ratios))
            verdicts += _verdicts(comparison, ratios)
    if startup := results.get("startup"):
        compiling, announced, titanic = startup["compiling"], startup["announced"], startup["titanic"]
        verdicts += [
            [
                "Compiling on the first run",
                f"at most {COMPILING_SECONDS} s, with a message",
                f"{compiling:.1f} s, {'with a' if announced else 'no'} message",
                met(compiling <= COMPILING_SECONDS and announced),
            ],
            [
                "A Titanic fit from the shell",
                f"under {TITANIC_SECONDS} s",
                f"{titanic:.2f} s",
                met(titanic < TITANIC_SECONDS),
            ],
        ]
    return "\n\n".join([*parts, "### Targets", markdown_table(["What", "Target", "Measured", "Verdict"], verdicts)])


def _details(comparison, by_task, ratios):
    libraries = [OURS, *comparison.rivals, *comparison.shown]
    unit, scale = comparison.unit
    rival = comparison.rivals[0] if len(comparison.rivals) == 1 else "fastest peer"
    rows = [
        [
            task,
            *(f"{by_library[name][comparison.figure] * scale:.4g}" for name in libraries),
            comparison.format(ratios[task]),
        ]
        for task, by_library in by_task.items()
    ]
    rows.append(["Geometric mean", *[""] * len(libraries), comparison.format(geometric_mean(ratios.values()))])
    heading = ["Task", *libraries, f"{rival} / {OURS}" if comparison.speed else f"{OURS} / {rival}"]
    return f"### {comparison.title} ({unit})\n\n{markdown_table(heading, rows)}"


def _verdicts(comparison, ratios):
    worst = (min if comparison.speed else max)(ratios, key=ratios.get)
    checks = [
        ("geometric mean", comparison.on_average, geometric_mean(ratios.values()), ""),
        ("worst task", comparison.on_every_task, ratios[worst], f" ({worst})"),
    ]
    return [
        [
            f"{comparison.title}, {over}",
            f"at least {target:g}x" if comparison.speed else f"at most {target:g}",
            comparison.format(ratio) + note,
            met(comparison.meets(ratio, target)),
        ]
        for over, target, ratio, note in checks
        if target is not None
    ]


def met(is_met):
    return "met" if is_met else "**not met**"


def markdown_table(heading, rows):
    return "\n".join(f"| {' | '.join(row)} |" for row in [heading, ["---"] * len(heading), *rows])
