"""Words that changed, alignment, small files, unseen words, products, phrases and the page.

python benchmarks/studies.py [change] [small] [unseen] [products] [phrases] [page]
"""

import collections
import random
import shutil
import sys
import time

import numpy as np
from harness import (
    THREADS,
    W2VCLI,
    WORK,
    data,
    fastest,
    heading,
    measure,
    megabytes_of,
    read_lines,
    row,
    run_cases,
    unpacked,
    word_corpus,
    write_lines,
)

import w2vcli
from w2vcli.runtime.arrays import unit

PLANTED = 20  # words that get a second meaning
RANKS = slice(1000, 4000)  # by frequency, of the words that are studied
TOP = 50
HELD_OUT = 2000  # words that are taken out of a vector file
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
    """Cut the text in two. In the second half, some words are also written in place of others. Returns those words."""
    lines = read_lines(word_corpus())
    counts = collections.Counter()
    for line in lines:
        counts.update(line.split())
    candidates = [word for word, _ in counts.most_common()[RANKS]]
    chosen = random.Random(seed).sample(candidates, 2 * PLANTED)
    planted = chosen[:PLANTED]
    swaps = dict(zip(chosen[PLANTED:], planted))

    def swapped(line):
        return " ".join(swaps.get(word, word) for word in line.split())

    middle = len(lines) // 2
    write_lines("half-a.txt", lines[::2] if alternate else lines[:middle])
    write_lines("half-b.txt", map(swapped, lines[1::2] if alternate else lines[middle:]))
    return set(planted)


def train_on_half(half, seed):
    return w2vcli.train(WORK / f"half-{half}.txt", seed=seed)


def most_changed(before, after):
    return {change.key for change in before.compare(after, k=TOP)}


def change():
    heading("the halves", "planted, in the top 50", "the same with other seeds", "aligned words that find themselves")
    for name, alternate in (("alternate lines", True), ("first and second", False)):
        planted = planted_halves(7, alternate)
        model = train_on_half("a", seed=0)
        changed = most_changed(model, train_on_half("b", seed=1))
        reseeded = train_on_half("a", seed=2)
        changed_again = most_changed(reseeded, train_on_half("b", seed=3))
        aligned = reseeded.convert(align_to=model)
        found = np.mean([model.nearest(aligned[word], 1)[0][0] == word for word in model.keys[RANKS]])
        row(name, len(changed & planted), len(changed & changed_again), f"{found:.1%}")
    measure(f"{W2VCLI} train --model sgns --epochs 1 --min-count 2 --max-vocab 100000 {word_corpus()} -o wide.w2v")
    seconds = measure(f"{W2VCLI} compare wide.w2v wide.w2v").seconds
    print(f"\nTwo models of 100,000 words: {seconds:.1f} s")


def small():
    measure(f"{W2VCLI} train --model sgns {word_corpus()} -o whole.w2v")
    heading("`--dtype`", "MB", "analogies", "`query nn`, seconds")
    for dtype in ("float32", "float16", "int8"):
        name = f"{dtype}.w2v"
        measure(f"{W2VCLI} convert whole.w2v {name} --dtype {dtype}")
        total = w2vcli.load(WORK / name).evaluate(data("words/questions-words.txt"))[-1]
        seconds = fastest(f"{W2VCLI} query nn {name} france", runs=15)
        row(dtype, f"{megabytes_of(name):.2f}", f"{total.score:.2%}", f"{seconds:.3f}")


def places_of_true_vectors(whole, fitted, words):
    """How many words of the whole model are nearer to each made vector than the true one. Infinite if none is made."""
    units = unit(whole.vectors)
    places = []
    for word in words:
        try:
            cosines = units @ fitted[word]
        except KeyError:
            places.append(np.inf)
        else:
            places.append(np.sum(cosines > cosines[whole.keys.index(word)]))
    return np.array(places)


def unseen():
    """Vectors trained without subwords or spelling lose some words, and `convert --subwords` makes those again."""
    measure(f"{W2VCLI} train --model sgns --spelling 0 {word_corpus()} -o unspelt.w2v")
    whole = w2vcli.load(WORK / "unspelt.w2v")
    held_out = random.Random(1).sample(list(whole.keys), HELD_OUT)
    dropped = set(held_out)
    write_lines("kept.txt", [word for word in whole.keys if word not in dropped])
    heading("`convert --subwords 3-6`, from", "seconds", "true vector in the nearest 100", "in the nearest 10")
    for name in ("kept.w2v", "kept.bin"):  # with counts, and without
        measure(f"{W2VCLI} convert unspelt.w2v {name} --keep kept.txt")
        seconds = fastest(f"{W2VCLI} convert {name} fitted.w2v --subwords 3-6", runs=2)
        places = places_of_true_vectors(whole, w2vcli.load(WORK / "fitted.w2v"), held_out)
        row(name, f"{seconds:.1f}", f"{np.mean(places < 100):.1%}", f"{np.mean(places < 10):.1%}")


def hit_rate(baskets, model, nearest):
    """How often a basket's last item, which training did not see, is among the nearest to the one before it."""
    hits = []
    for basket in baskets:
        if len(basket) > 1:
            before, last = basket[-2:]
            hits.append(before in model and last in dict(nearest(before)))
    return f"{np.mean(hits):.1%}"


def products():
    from gensim.models import Word2Vec

    baskets = [line.split() for line in read_lines(unpacked("events/retail.txt.xz"))]
    write_lines("baskets.txt", [" ".join(basket[:-1]) for basket in baskets])
    heading("window 3, 140 epochs, d = 50, exponent 1", "seconds", "the last item is among the 10 nearest")
    settings = {"sg": 1, "window": 3, "epochs": 140, "vector_size": 50, "ns_exponent": 1, "workers": THREADS}
    started = time.perf_counter()
    theirs = Word2Vec(corpus_file=str(WORK / "baskets.txt"), **settings).wv
    row("gensim", f"{time.perf_counter() - started:.1f}", hit_rate(baskets, theirs, theirs.most_similar))
    flags = "--model sgns --window 3 --epochs 140 --dim 50 --ns-exponent 1"
    seconds = fastest(f"{W2VCLI} train {flags} baskets.txt -o baskets.w2v", runs=2)
    ours = w2vcli.load(WORK / "baskets.w2v")
    row("w2vcli", f"{seconds:.1f}", hit_rate(baskets, ours, ours.nearest))


def phrases():
    command = f"{W2VCLI} phrases {word_corpus()} --scoring npmi --connectors english --save listed.tsv -o joined.txt"
    write_lines("gensim_phrases.py", [GENSIM_PHRASES])
    their_seconds = measure(f"{sys.executable} gensim_phrases.py").seconds
    our_seconds = fastest(command, runs=2)
    ours = {"_".join(line.split("\t")[:-1]) for line in read_lines("listed.tsv")}
    theirs = set(read_lines("gensim-phrases.txt"))
    heading("NPMI with connectors: gensim, seconds", "w2vcli, seconds", "phrases", "the same")
    row(f"{their_seconds:.1f}", f"{our_seconds:.1f}", len(ours), f"{len(ours & theirs) / len(ours | theirs):.2%}")


def page():
    from playwright.sync_api import sync_playwright

    news = [unpacked(f"documents/20news-{part}.jsonl.xz") for part in ("train", "test")]
    measure(f"{W2VCLI} train --model sgns {word_corpus()} -o words.w2v")
    measure(f"{W2VCLI} train --model docmodel --tokenizer words {' '.join(news)} -o posts.w2v")
    heading("`explore`", "seconds to write", "MB", "seconds to open", "ms for a frame of zooming")
    for name in ("words", "posts"):
        seconds = measure(f"{W2VCLI} explore {name}.w2v -o {name}.html").seconds
        path = WORK / f"{name}.html"
        with sync_playwright() as playwright:
            tab = playwright.chromium.launch(executable_path=shutil.which("chromium")).new_page()
            started = time.perf_counter()
            tab.goto(path.as_uri())
            tab.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
            opening = time.perf_counter() - started
            frame = tab.evaluate(ZOOMING)
        row(name, f"{seconds:.0f}", f"{megabytes_of(path.name):.1f}", f"{opening:.2f}", f"{frame:.0f}")


if __name__ == "__main__":
    run_cases([change, small, unseen, products, phrases, page])
