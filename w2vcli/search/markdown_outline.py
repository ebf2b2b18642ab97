"""The headings and paragraphs of a Markdown file."""

import re

from w2vcli.search.outline import Block, Heading, Line, Paragraph

_FRONT_MATTER = re.compile(
    r"""(?: ---[ \t]*\n (?P<yaml>.*?) ^(?:---|\.\.\.)
          | \+\+\+[ \t]*\n (?P<toml>.*?) ^\+\+\+
        ) [ \t]*$""",
    re.DOTALL | re.MULTILINE | re.VERBOSE,
)
_YAML_KEY = re.compile(r"""[\w"'$@].*?:(?:\s|$)""")
_YAML_WITHOUT_KEY = re.compile(r"[\s\]}]|-(?:\s|$)")  # a value that goes on, or an item of a list
_TOML_KEY = re.compile(r"^.+=", re.MULTILINE)
_COMMENT_START = re.compile(r" {0,3}<!--")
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


def _is_yaml(text: str) -> bool:
    """It starts with a key, after any comments, and has no line of prose."""
    lines = [line for line in text.split("\n") if line.strip() and not line.lstrip().startswith("#")]
    if not lines or not _YAML_KEY.match(lines[0].lstrip()):
        return False
    return all(_YAML_KEY.match(line) or _YAML_WITHOUT_KEY.match(line) for line in lines)


def _front_matter(text: str) -> str:
    """Empty if there is none. Prose between two rules is none."""
    match = _FRONT_MATTER.match(text)
    if match and (_is_yaml(match["yaml"] or "") or _TOML_KEY.search(match["toml"] or "")):
        return match[0]
    return ""


class _MarkdownReader:
    def __init__(self, last_comment_end: int) -> None:
        """`last_comment_end` is the last line with `-->`. A comment below it is never closed, and stays text."""
        self._last_comment_end = last_comment_end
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
        elif self._in_comment or self._starts_comment(line):
            self._read_comment(line)
        else:
            self._read_prose(line)

    def _starts_comment(self, line: Line) -> bool:
        return line.number <= self._last_comment_end and bool(_COMMENT_START.match(line.text))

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
    lines = [Line(number, line.rstrip()) for number, line in enumerate(text.split("\n"), 1)]
    reader = _MarkdownReader(max((line.number for line in lines if "-->" in line.text), default=0))
    skipped_lines = 0
    if front_matter := _front_matter(text):
        skipped_lines = front_matter.count("\n") + 1
        if title := _TITLE.search(front_matter):
            reader.blocks.append(Heading(1, title[1].strip(" \t\"'"), 0))
    for line in lines[skipped_lines:]:
        reader.read(line)
    reader.end_paragraph()
    return reader.blocks
