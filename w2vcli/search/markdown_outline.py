"""The headings and paragraphs of a Markdown file."""

import re

from w2vcli.search.outline import Block, Heading, Line, Paragraph

_FRONT_MATTER = re.compile(
    r"""(?: ---[ \t]*\n (?=[\w"'-][^\n:]*:|\#|---) (?P<yaml>.*?) ^(?:---|\.\.\.)
          | \+\+\+[ \t]*\n (?P<toml>.*?) ^\+\+\+
        ) [ \t]*$""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_TITLE = re.compile(r"^title[ \t]*[:=](.*)$", re.MULTILINE | re.IGNORECASE)
_FENCE = re.compile(r"[ \t]*(?:(?:[-*+]|\d+[.)])[ \t]+)?(`{3,}(?!.*`)|~{3,})")
_HASH_HEADING = re.compile(r" {0,3}(#{1,6})(?:[ \t]+(.*))?")
_HEADING_END = re.compile(r"(?:^|[ \t])(?:#+|\{#[\w-]+\})$")  # closing hashes, or an anchor
_UNDERLINE = re.compile(r" {0,3}(?:=+|-+)")
_RULE = re.compile(r" {0,3}([-*_])(?: *\1){2,}")
_NO_HEADING_TEXT = re.compile(r" {4}|\t| {0,3}(?:[>|<]|(?:[-*+]|\d+[.)])[ \t])")  # code, a quotation, a table, a list
_LINK = re.compile(r"!?\[([^\[\]]*)\]\([^()\s]*\)")
_MARKED = re.compile(r"(\*\*|`)(.+?)\1")


def _plain_heading(text: str) -> str:
    text = _HEADING_END.sub("", text.strip())
    text = _LINK.sub(r"\1", text)
    return " ".join(_MARKED.sub(r"\2", text).split())


class _MarkdownReader:
    def __init__(self) -> None:
        self.blocks: list[Block] = []
        self._paragraph: Paragraph = []
        self._fence = ""  # that opened the code which is being read
        self._in_comment = False

    def end_paragraph(self) -> None:
        if self._paragraph:
            self.blocks.append(self._paragraph)
        self._paragraph = []

    def read(self, line: Line) -> None:
        if self._fence:
            self._read_code(line)
        elif self._in_comment or line.text.lstrip().startswith("<!--"):
            self._read_comment(line)
        else:
            self._read_prose(line)

    def _read_code(self, line: Line) -> None:
        mark = line.text.strip()
        if mark.startswith(self._fence) and not mark.strip(self._fence[0]):
            self._fence = ""
            self.end_paragraph()
        elif mark:
            self._paragraph.append(line)

    def _read_comment(self, line: Line) -> None:
        _, end, rest = line.text.partition("-->")
        self._in_comment = not end
        if rest.strip():
            self._paragraph.append(Line(line.number, rest))

    def _read_prose(self, line: Line) -> None:
        if fence := _FENCE.match(line.text):
            self.end_paragraph()
            self._fence = fence[1]
        elif heading := _HASH_HEADING.fullmatch(line.text):
            self.end_paragraph()
            self.blocks.append(Heading(line.number, _plain_heading(heading[2] or ""), len(heading[1])))
        elif _UNDERLINE.fullmatch(line.text) and self._may_be_heading():
            text = " ".join(above.text for above in self._paragraph)
            level = 1 if "=" in line.text else 2
            self.blocks.append(Heading(self._paragraph[0].number, _plain_heading(text), level))
            self._paragraph = []
        elif not line.text or _RULE.fullmatch(line.text):
            self.end_paragraph()
        else:
            self._paragraph.append(line)

    def _may_be_heading(self) -> bool:
        return bool(self._paragraph) and not any(_NO_HEADING_TEXT.match(line.text) for line in self._paragraph)


def markdown_blocks(text: str) -> list[Block]:
    """Of the front matter, only the title is kept."""
    reader = _MarkdownReader()
    skipped_lines = 0
    if front_matter := _FRONT_MATTER.match(text):
        skipped_lines = front_matter[0].count("\n") + 1
        if title := _TITLE.search(front_matter[0]):
            reader.blocks.append(Heading(1, title[1].strip(" \t\"'"), 0))
    for number, line in enumerate(text.split("\n")[skipped_lines:], skipped_lines + 1):
        reader.read(Line(number, line.rstrip()))
    reader.end_paragraph()
    return reader.blocks
