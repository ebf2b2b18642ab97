"""What a file of prose is read as: headings and paragraphs, each with the line on which it starts."""

from typing import NamedTuple


class Heading(NamedTuple):
    line: int
    text: str
    level: int  # 1 is the highest; a title that stands outside the text has 0


class Line(NamedTuple):
    number: int
    text: str


Paragraph = list[Line]
Block = Heading | Paragraph


def text_blocks(text: str) -> list[Block]:
    """Plain text has only paragraphs, between blank lines."""
    paragraphs: list[Paragraph] = [[]]
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            paragraphs[-1].append(Line(number, line))
        elif paragraphs[-1]:
            paragraphs.append([])
    return [paragraph for paragraph in paragraphs if paragraph]
