"""Words that changed, alignment, small files, products, phrases and the page.

python benchmarks/studies.py [change] [small] [products] [phrases] [page]
"""

import collections
import lzma
import random
import shutil
import sys
import time

import numpy as np
from harness import W2VCLI, WORK, data, heading, measure, run_cases, table, unpacked, word_corpus

import w2vcli

ZOOMING = """async () => {
  const started = performance.now();
  for (let frame = 0; frame < 50; frame++) {
    canvas.dispatchEvent(new WheelEvent("wheel", { deltaY: -30, clientX: 400, clientY: 400, bubbles: true }));
    await new Promise(requestAnimationFrame);
  }
  return (performance.now() - started) / 50;
}"""
GENSIM_PHRASES = """
from gensim.models.phrases import ENGLISH_CONNECTOR_WORDS, Phrases
from gensim.models.word2vec import LineSentence
text = LineSentence("wiki17m.txt", 10**9)
phrases = Phrases(text, 5, 0.5, scoring="npmi", connector_words=ENGLISH_CONNECTOR_WORDS).freeze()
open("gensim-phrases.txt", "w").write("\\n".join(phrases.phrasegrams))
open("gensim-joined.txt", "w").writelines(" ".join(phrases[line]) + "\\n" for line in text)
"""


def planted_halves(seed, alternate):
    """In the second half, each of 20 words is also written in place of another. Returns those 20."""
    lines = (WORK / word_corpus()).read_text().splitlines()
    counts = collections.Counter(word for line in lines for word in line.split())
    chosen = random.Random(seed).sample([word for word, _ in counts.most_common(4000)[1000:]], 40)
    swaps = dict(zip(chosen[20:], chosen[:20]))
    a, b = (lines[::2], lines[1::2]) if alternate else (lines[: len(lines) // 2], lines[len(lines) // 2 :])
    (WORK / "half-a.txt").write_text("\n".join(a))
    changed = (" ".join(swaps.get(word, word) for word in line.split()) for line in b)
    (WORK / "half-b.txt").write_text("\n".join(changed))
    return set(chosen[:20])


def change():
    heading("the halves", "planted, in the top 50", "the same with other seeds", "aligned words that find themselves")
    for name, alternate in (("alternate lines", True), ("first and second", False)):
        planted = planted_halves(7, alternate)
        a, b, a2, b2 = (w2vcli.train(WORK / f"half-{half}.txt", seed=seed) for seed, half in enumerate("abab"))
        first, second = ({row.key for row in x.compare(y, k=50)} for x, y in ((a, b), (a2, b2)))
        aligned = a2.convert(align_to=a)
        found = np.mean([a.nearest(aligned[word], 1)[0][0] == word for word in a.keys[1000:4000]])
        table([name, len(first & planted), len(first & second), f"{found:.1%}"])
    measure(f"{W2VCLI} train --model sgns --epochs 1 --min-count 2 --max-vocab 100000 {word_corpus()} -o wide.w2v")
    print(f"\nTwo models of 100,000 words: {measure(f'{W2VCLI} compare wide.w2v wide.w2v')[0]:.1f} s")


def small():
    measure(f"{W2VCLI} train --model sgns {word_corpus()} -o whole.w2v")
    heading("`--dtype`", "MB", "analogies", "`query nn`, seconds")
    for dtype in ("float32", "float16", "int8"):
        measure(f"{W2VCLI} convert whole.w2v {dtype}.w2v --dtype {dtype}")
        score = w2vcli.load(path := WORK / f"{dtype}.w2v").evaluate(data("words/questions-words.txt"))[-1].score
        seconds = min(measure(f"{W2VCLI} query nn {dtype}.w2v france")[0] for _ in range(15))
        table([dtype, f"{path.stat().st_size / 1e6:.2f}", f"{score:.2%}", f"{seconds:.3f}"])


def products():
    from gensim.models import Word2Vec

    baskets = [line.split() for line in lzma.open(data("events/retail.txt.xz"), "rt")]
    (WORK / "baskets.txt").write_text("".join(" ".join(own[:-1]) + "\n" for own in baskets))

    def share(model, nearest):
        asked = [own for own in baskets if len(own) > 1]
        return f"{np.mean([own[-2] in model and own[-1] in dict(nearest(own[-2])) for own in asked]):.1%}"

    heading("window 3, 140 epochs, d = 50, exponent 1", "seconds", "the last item is among the 10 nearest")
    started = time.perf_counter()
    theirs = Word2Vec(
        corpus_file=str(WORK / "baskets.txt"), sg=1, window=3, epochs=140, vector_size=50, ns_exponent=1, workers=2
    ).wv
    table(["gensim", f"{time.perf_counter() - started:.1f}", share(theirs, theirs.most_similar)])
    flags = "--model sgns --window 3 --epochs 140 --dim 50 --ns-exponent 1"
    seconds = min(measure(f"{W2VCLI} train {flags} baskets.txt -o baskets.w2v")[0] for _ in range(2))
    ours = w2vcli.load(WORK / "baskets.w2v")
    table(["w2vcli", f"{seconds:.1f}", share(ours, ours.nearest)])


def phrases():
    line = f"{W2VCLI} phrases {word_corpus()} --scoring npmi --connectors english --save listed.tsv -o joined.txt"
    (WORK / "gensim_phrases.py").write_text(GENSIM_PHRASES)
    seconds = measure(f"{sys.executable} gensim_phrases.py")[0], min(measure(line)[0] for _ in range(2))
    ours = {"_".join(row.split("\t")[:-1]) for row in (WORK / "listed.tsv").read_text().splitlines()}
    theirs = set((WORK / "gensim-phrases.txt").read_text().split())
    heading("NPMI with connectors: gensim, seconds", "w2vcli, seconds", "phrases", "the same")
    table([*(f"{own:.1f}" for own in seconds), len(ours), f"{len(ours & theirs) / len(ours | theirs):.2%}"])


def page():
    from playwright.sync_api import sync_playwright

    news = [unpacked(f"documents/20news-{part}.jsonl.xz") for part in ("train", "test")]
    measure(f"{W2VCLI} train --model sgns {word_corpus()} -o words.w2v")
    measure(f"{W2VCLI} train --model docmodel --tokenizer words {' '.join(news)} -o posts.w2v")
    heading("`explore`", "seconds to write", "MB", "seconds to open", "ms for a frame of zooming")
    for name in ("words", "posts"):
        seconds, path = measure(f"{W2VCLI} explore {name}.w2v -o {name}.html").seconds, WORK / f"{name}.html"
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            tab.goto(path.as_uri())
            tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            opening, frame = time.perf_counter() - started, tab.evaluate(ZOOMING)
        table([name, f"{seconds:.0f}", f"{path.stat().st_size / 1e6:.1f}", f"{opening:.2f}", f"{frame:.0f}"])


if __name__ == "__main__":
    run_cases([change, small, products, phrases, page])
