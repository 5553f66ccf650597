"""The survey's records as Markdown."""

from itertools import groupby

from shapes import SHAPES


def details(lines):
    def cells(line):
        if "error" in line:
            return [line["error"], "", "", ""]
        if line.get("stopped"):
            return [f"over {line['seconds']:.3g}", "", "", ""]
        loss = "" if line["loss"] is None else f"{line['loss']:.4g}"
        return [f"{line['seconds']:.3g}", f"{line['cpu']:.3g}", f"{line['memory'] / 1e6:.0f}", loss]

    heading = ["Job", "Table", "Entry", "Seconds", "CPU seconds", "Extra MB", "Loss"]
    return _table(heading, [[line["job"], line["shape"], line["name"], *cells(line)] for line in _in_order(lines)])


def ratios(lines):
    """For each job and table, our slowest interface beside its fastest peer."""
    shapes = [shape for shape in SHAPES if any(line["shape"] == shape for line in lines)]
    rows = []
    for job, of_job in groupby(_in_order(lines), lambda line: line["job"]):
        cells = {shape: list(group) for shape, group in groupby(of_job, lambda line: line["shape"])}
        rows.append([job, *(_ratio(cells[shape]) if shape in cells else "" for shape in shapes), _growth(cells)])
    return _table(["Job", *shapes, "2m: time over 100k; memory"], rows)


def _ratio(lines):
    ours = [line for line in lines if line["is_ours"]]
    if not ours or any("error" in line or line.get("stopped") for line in ours):
        return "**failed**"
    peers = [line for line in lines if not line["is_ours"] and "error" not in line]
    pairs = []
    for line in ours:
        if rivals := [peer for peer in peers if line["name"] in (peer["against"] or [line["name"]])]:
            pairs.append((line, min(rivals, key=lambda peer: peer["seconds"])))
    if not pairs:
        return f"{max(line['seconds'] for line in ours):.2g} s"
    line, peer = min(pairs, key=lambda pair: pair[1]["seconds"] / pair[0]["seconds"])
    ratio = peer["seconds"] / line["seconds"]
    losses = [one["loss"] / rival["loss"] for one, rival in pairs if one["loss"] is not None and rival.get("loss")]
    speed = f"{'>' if peer.get('stopped') else ''}{ratio:.{1 if ratio < 10 else 0}f}x"
    return f"{speed} ({max(losses):.2f})" if losses else speed


def _growth(cells):
    small, large = (
        {line["name"]: line for line in cells.get(size, []) if line["is_ours"] and "memory" in line}
        for size in ("100k", "2m")
    )
    if not (names := small.keys() & large.keys()):
        return ""
    name = max(names, key=lambda name: large[name]["seconds"])
    return f"{large[name]['seconds'] / small[name]['seconds']:.0f}x; {large[name]['memory'] / 1e6:,.0f} MB"


def _in_order(lines):
    jobs = list(dict.fromkeys(line["job"] for line in lines))
    return sorted(lines, key=lambda line: (jobs.index(line["job"]), list(SHAPES).index(line["shape"])))


def _table(heading, rows):
    return "\n".join("| " + " | ".join(row) + " |" for row in [heading, ["---"] * len(heading), *rows])
