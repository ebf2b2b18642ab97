"""Cutting a Markdown, HTML or text file into sections, each of which becomes a document."""

import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from w2vcli.search.html_outline import html_blocks
from w2vcli.search.markdown_outline import markdown_blocks
from w2vcli.search.outline import Block, Heading, Line, Paragraph, text_blocks

OUTLINE_READERS: dict[str, Callable[[str], list[Block]]] = {
    **dict.fromkeys((".md", ".markdown", ".mdx"), markdown_blocks),
    **dict.fromkeys((".html", ".htm"), html_blocks),
}
LONGEST_SECTION = 2400  # characters, which is about 400 words
_SHORTEST_PARAGRAPH = 30  # bytes, so that a character of an unspaced script counts for more; a shorter one is joined
_LINE_END = re.compile(r"\r\n?")
# Where a long line is cut, by preference: after its last sentence that fits, or else after its last word.
_CUTS = (re.compile(r".*(?:[.!?؟।]\s|[。！？])"), re.compile(r".*\s"))


class Section(NamedTuple):
    line: int
    heading: str
    title: str  # the headings that it lies under, from the highest down to its own
    text: str


class _Chapter(NamedTuple):
    """The paragraphs between one heading and the next."""

    trail: list[Heading]  # the headings that they lie under
    paragraphs: list[Paragraph]


def _chapters(blocks: list[Block]) -> list[_Chapter]:
    chapters = [_Chapter([], [])]
    for block in blocks:
        if isinstance(block, Heading):
            above = [heading for heading in chapters[-1].trail if heading.level < block.level]
            chapters.append(_Chapter([*above, block], []))
        else:
            chapters[-1].paragraphs.append(block)
    return chapters


def _short_lines(line: Line) -> Iterator[Line]:
    start = 0
    while len(line.text) - start > LONGEST_SECTION:
        stop = start + LONGEST_SECTION
        cuts = filter(None, (cut.match(line.text, start + LONGEST_SECTION // 2, stop) for cut in _CUTS))
        stop = next((cut.end() for cut in cuts), stop)
        yield Line(line.number, line.text[start:stop])
        start = stop
    yield Line(line.number, line.text[start:])


def _packed(parts: list[Paragraph]) -> list[Paragraph]:
    """Consecutive parts, joined for as long as they fit in a section."""
    packs: list[Paragraph] = []
    room = 0
    for part in parts:
        length = sum(len(line.text) + 1 for line in part)
        if length > room:
            packs.append([])
            room = LONGEST_SECTION
        packs[-1] += part
        room -= length
    return packs


def _short_paragraphs(paragraph: Paragraph) -> list[Paragraph]:
    return _packed([[short] for line in paragraph for short in _short_lines(line)])


def _is_tiny(paragraph: Paragraph) -> bool:
    return sum(len(line.text.encode()) for line in paragraph) < _SHORTEST_PARAGRAPH


def _without_tiny(paragraphs: list[Paragraph]) -> list[Paragraph]:
    """A tiny paragraph joins the next one, or at the end the one before."""
    joined: list[Paragraph] = []
    for paragraph in paragraphs:
        if joined and _is_tiny(joined[-1]):
            joined[-1] = joined[-1] + paragraph
        else:
            joined.append(paragraph)
    if len(joined) > 1 and _is_tiny(joined[-1]):
        return [*joined[:-2], joined[-2] + joined[-1]]
    return joined


def _sections_in(chapter: _Chapter, at_paragraphs: bool) -> list[Section]:
    names = [heading.text for heading in chapter.trail]
    heading = names[-1] if names else ""
    title = " › ".join(dict.fromkeys(filter(None, names)))
    if not chapter.paragraphs:
        return [Section(chapter.trail[-1].line, heading, title, heading)] if heading else []
    parts = [short for paragraph in chapter.paragraphs for short in _short_paragraphs(paragraph)]
    sections = []
    for part in _without_tiny(parts if at_paragraphs else _packed(parts)):
        words = " ".join(line.text for line in part).split()
        sections.append(Section(part[0].number, heading, title, " ".join(words)))
    if not at_paragraphs and chapter.trail and chapter.trail[-1].level > 0:
        sections[0] = sections[0]._replace(line=chapter.trail[-1].line)
    return sections


def sections_of(text: str, suffix: str, split: str) -> list[Section]:
    """`split` is headings or paragraphs. If it is empty, a file is cut at headings if it has any.

    A heading with no text of its own joins the sections below it, as a part of their titles.
    """
    text = _LINE_END.sub("\n", text).removeprefix("\ufeff").replace("\0", " ")
    blocks = OUTLINE_READERS.get(suffix, text_blocks)(text)
    has_headings = any(isinstance(block, Heading) and block.level > 0 for block in blocks)
    at_paragraphs = split == "paragraphs" if split else not has_headings
    chapters = _chapters(blocks)
    sections = []
    for chapter, following in zip(chapters, [*chapters[1:], _Chapter([], [])]):
        if chapter.paragraphs or len(following.trail) <= len(chapter.trail):
            sections += _sections_in(chapter, at_paragraphs)
    return sections
