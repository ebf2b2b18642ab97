"""The topics as one self-contained page. Users' text enters only as escaped HTML, never as script."""

import html
from importlib import resources
from string import Template

import numpy as np

from w2vcli.arrays import Array
from w2vcli.errors import printable
from w2vcli.formats.atomic import atomic_write
from w2vcli.tasks.clustering import Topic
from w2vcli.tasks.layout import flatten, sampled
from w2vcli.vectors.embedding import Embedding


def _text(text: str) -> str:
    return html.escape(printable(text))


def _colour(number: int) -> str:
    """Steps of the golden angle keep neighbouring numbers apart."""
    return f"hsl({number * 137.5 % 360:.0f} 70% {(38, 52, 64)[number % 3]}%)"


def _entry(topic: Topic) -> str:
    lines = "".join(
        f"<p>{f'<i>{_text(language)}</i> ' if language else ''}{_text(', '.join(words))}</p>"
        for language, words in topic.words.items()
    )
    head = f'<b style="background:{_colour(topic.number)}">{topic.number}</b><small>{topic.size:,}</small>'
    return f'<li data-topic="{topic.number}" tabindex="0">{head}<div>{lines}</div></li>'


def write_page(path: str, embedding: Embedding, topics: list[Topic], numbers: Array, seed: int) -> None:
    documents, openings = embedding.require_documents(), embedding.openings.get(next(iter(topics[0].words)))
    rows = sampled(len(documents), seed)
    points = 20 + 960 * flatten(documents.store.rows(rows), seed)
    marks = []
    for row, (x, y) in zip(rows.tolist(), points.tolist()):
        label = _text(documents.keys[row] + (f": {openings[row]}" if openings else ""))
        place = f'cx="{x:.1f}" cy="{y:.1f}" r="{5 if len(rows) > 300 else 9}"'
        topic_of = f'data-topic="{numbers[row]}" fill="{_colour(numbers[row])}"'
        marks.append(f"<circle {topic_of} {place}><title>{label}</title></circle>")
    for topic in topics:
        if len(own := points[numbers[rows] == topic.number]):
            x, y = own[np.abs(own - np.median(own, axis=0)).sum(axis=1).argmin()]
            marks.append(f'<text data-topic="{topic.number}" x="{x:.0f}" y="{y:.0f}">{topic.number}</text>')
    page = Template(resources.files(__package__).joinpath("topics.html").read_text("utf-8")).substitute(
        title=_text(embedding.name),
        summary=f"{len(topics):,} topics in {len(documents):,} documents"
        + f"; the map shows {len(rows):,}" * (len(rows) < len(documents)),
        marks="\n".join(marks),
        entries="\n".join(map(_entry, topics)),
    )
    with atomic_write(path) as file:
        file.write(page.encode())
