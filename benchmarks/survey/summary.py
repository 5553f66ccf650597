"""The survey's records as Markdown."""

from itertools import groupby

from shapes import ODD, SHAPES, SIZES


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
    """For each job, the range of our interfaces beside their fastest peers; and our worst loss beside any peer."""
    rows = []
    for job, of_job in groupby(_in_order(lines), lambda line: line["job"]):
        cells = {shape: list(group) for shape, group in groupby(of_job, lambda line: line["shape"])}
        sizes = [_range([cells[size]]) if size in cells else "" for size in SIZES]
        odd = [cells[shape] for shape in ODD if shape in cells]
        pairs = [(one, peer) for one, rivals in _rivalries(cells.values()) for peer in rivals if peer.get("loss")]
        losses = [one["loss"] / peer["loss"] for one, peer in pairs]
        rows.append([job, *sizes, f"{_range(odd)} ({len(odd)})" * bool(odd), f"{max(losses):.2f}" if losses else ""])
        rows[-1].append(_growth(cells))
    return _table(["Job", *SIZES, "Odd shapes", "Loss", "2m over 100k"], rows)


def _rivalries(tables):
    for lines in tables:
        peers = [line for line in lines if not line["is_ours"] and "error" not in line]
        for line in lines:
            rivals = [peer for peer in peers if line["name"] in (peer["against"] or [line["name"]])]
            if line["is_ours"] and "memory" in line and rivals:
                yield line, rivals


def _range(tables):
    ours = [line for lines in tables for line in lines if line["is_ours"]]
    if not ours or any("memory" not in line for line in ours):
        return "**failed**"
    pairs = [(line, min(rivals, key=lambda peer: peer["seconds"])) for line, rivals in _rivalries(tables)]
    found = sorted((peer["seconds"] / line["seconds"], "stopped" in peer) for line, peer in pairs)
    if not found:
        return f"{max(line['seconds'] for line in ours):.2g} s"
    ends = (f"{'>' * stopped}{ratio:.{(ratio < 10) + (ratio < 0.1)}f}" for ratio, stopped in (found[0], found[-1]))
    return " to ".join(dict.fromkeys(ends))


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
