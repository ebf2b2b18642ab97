"""Draw time against quality from the last run of `peers.py`.

python benchmarks/chart.py docs/speed.svg
"""

import json
import sys

import matplotlib
from harness import WORK
from matplotlib.figure import Figure

OUR_COLOUR = "#1565c0"
PEERS_COLOUR = "#666"
TICKS = [3, 10, 30, 100, 300, 1000]
# The saved result, its label, and where the label stands.
POINTS = [
    ("skipgram w2vcli", "skip-gram", (8, -3)),
    ("skipgram w2vcli defaults", "skip-gram, defaults", (8, -3)),
    ("skipgram w2vcli --preset fast", "--preset fast", (8, -3)),
    ("skipgram w2vcli --preset best", "--preset best", (8, -3)),
    ("cbow w2vcli", "CBOW", (8, -3)),
    ("cbow w2vcli defaults", "CBOW, defaults", (2, 8)),
    ("skipgram gensim", "gensim skip-gram", (-8, -3)),
    ("skipgram pWord2Vec", "pWord2Vec", (-8, -3)),
    ("cbow gensim", "gensim CBOW", (8, -3)),
]


def main(output):
    matplotlib.rcParams.update({"svg.fonttype": "none", "svg.hashsalt": "w2vcli"})
    figure = Figure(figsize=(8, 4.2), layout="constrained")
    axes = figure.add_subplot(xscale="log", xlabel="seconds, whole process", ylabel="analogy accuracy, %")
    for name, label, offset in POINTS:
        if not (WORK / f"{name}.json").exists():
            continue
        result = json.loads((WORK / f"{name}.json").read_text())
        accuracy = float(result["quality"].partition("%")[0])
        place = (result["seconds"], accuracy)
        colour = OUR_COLOUR if "w2vcli" in name else PEERS_COLOUR
        axes.plot(*place, "o", color=colour)
        side = "left" if offset[0] > 0 else "right"
        axes.annotate(label, place, offset, textcoords="offset points", ha=side, color=colour)
    axes.set_title("w2vcli (blue) and its peers: 17 million words, 2 cores", loc="left")
    axes.set_xticks(TICKS, [str(tick) for tick in TICKS])
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(output, metadata={"Date": None, "Creator": None})


if __name__ == "__main__":
    main(sys.argv[1])
