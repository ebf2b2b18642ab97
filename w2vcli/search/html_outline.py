"""The headings and paragraphs that an HTML file shows."""

import re
from html.parser import HTMLParser
from typing import NamedTuple

from w2vcli.search.outline import Block, Heading, Line

_LEVELS = {"title": 0, "h1": 1, "h2": 2, "h3": 3, "h4": 4, "h5": 5, "h6": 6}
_UNSEEN = {"script", "style", "template", "noscript", "svg", "iframe"}
_VOID = {"area", "base", "br", "col", "embed", "hr", "img", "input", "link", "meta", "source", "track", "wbr"}
_BLOCK_NAMES = (
    "address article aside blockquote body caption dd details div dl dt fieldset figcaption figure footer form header "
    "hr li main nav ol p pre section summary table tr ul"
)
_BLOCKS = set(_BLOCK_NAMES.split())
_SPACED = {"br", "td", "th", "option", "button", "img"}  # they part words within a paragraph
_SCOPES = {"table", "caption", "td", "th", "button", "object", *_UNSEEN}  # no start tag within one ends what is outside
_LISTS = {"ul", "ol", "menu", "dl"}
_ENDS_PARAGRAPH = (_BLOCKS | _LISTS | _LEVELS.keys()) - {"title"}
_ROW_GROUPS = {"thead", "tbody", "tfoot"}
_NOT_DISPLAYED = re.compile(r"display\s*:\s*none", re.IGNORECASE)
_PERMALINK_MARKS = " ¶\u200b"
_PERMALINK_TEXTS = {"#", "¶", "§", "🔗", "\uf0c1"}  # the last is the link icon of Read the Docs

Attributes = list[tuple[str, str | None]]


class _OptionalEnd(NamedTuple):
    """An end tag that may be left out."""

    implied_by: set[str]  # start tags
    unless_within: set[str]  # elements that were opened since


_OPTIONAL_ENDS = {
    "p": _OptionalEnd(_ENDS_PARAGRAPH, _SCOPES),
    "li": _OptionalEnd({"li"}, _SCOPES | _LISTS),
    **dict.fromkeys(("dd", "dt"), _OptionalEnd({"dd", "dt"}, _SCOPES | _LISTS)),
    **dict.fromkeys(("td", "th", "caption"), _OptionalEnd({"td", "th", "tr", *_ROW_GROUPS}, {"table", *_UNSEEN})),
    "tr": _OptionalEnd({"tr", *_ROW_GROUPS}, {"table", *_UNSEEN}),
    **dict.fromkeys(_ROW_GROUPS, _OptionalEnd(_ROW_GROUPS, {"table", *_UNSEEN})),
    "option": _OptionalEnd({"option", "optgroup"}, _SCOPES),
    "optgroup": _OptionalEnd({"optgroup"}, _SCOPES),
}


def _is_unseen(tag: str, attributes: Attributes) -> bool:
    values = dict(attributes)
    can_be_found = (values.get("hidden") or "").lower() == "until-found"  # it is only folded away
    is_hidden = "hidden" in values and not can_be_found
    return tag in _UNSEEN or is_hidden or bool(_NOT_DISPLAYED.search(values.get("style") or ""))


class _HtmlReader(HTMLParser):
    def __init__(self) -> None:
        super().__init__()
        self.blocks: list[Block] = []
        self._texts: dict[int, list[str]] = {}  # of the block that is being read, by line
        self._heading: Heading | None = None  # that is being read, as yet without its text
        self._link_is_blank = False  # the last link that was opened has no text as yet
        self._open_tags: list[str] = []
        self._unseen_depth: int | None = None  # the place among those of the outermost one that is not shown

    def handle_starttag(self, tag: str, attrs: Attributes) -> None:
        for earlier, end in _OPTIONAL_ENDS.items():
            if tag in end.implied_by and self._is_open(earlier, end.unless_within):
                self.handle_endtag(earlier)
        if tag == "a":
            self._link_is_blank = True
        if tag not in _VOID:
            if self._unseen_depth is None and _is_unseen(tag, attrs):
                self._unseen_depth = len(self._open_tags)
            self._open_tags.append(tag)
        if self._unseen_depth is not None:
            return
        if tag in _LEVELS:
            self.end_block()
            self._heading = Heading(self.getpos()[0], "", _LEVELS[tag])
        else:
            self._part_at(tag)

    def handle_endtag(self, tag: str) -> None:
        if self._unseen_depth is None:
            if tag in _LEVELS:
                self.end_block()
            else:
                self._part_at(tag)
        if tag in self._open_tags:
            while self._open_tags.pop() != tag:
                pass
        if self._unseen_depth is not None and len(self._open_tags) <= self._unseen_depth:
            self._unseen_depth = None

    def handle_data(self, data: str) -> None:
        if self._unseen_depth is not None or self._is_permalink(data):
            return
        if data.strip():
            self._link_is_blank = False
        for number, text in enumerate(data.split("\n"), self.getpos()[0]):
            self._texts.setdefault(number, []).append(text)

    def _is_permalink(self, data: str) -> bool:
        starts_link = self._link_is_blank and "a" in self._open_tags
        return self._heading is not None and starts_link and data.strip() in _PERMALINK_TEXTS

    def _is_open(self, tag: str, bounds: set[str]) -> bool:
        """Whether it is open, and none of the `bounds` is open within it."""
        for open_tag in reversed(self._open_tags):
            if open_tag == tag or open_tag in bounds:
                return open_tag == tag
        return False

    def _part_at(self, tag: str) -> None:
        if tag in _BLOCKS and self._heading is None:
            self.end_block()
        elif tag in _BLOCKS or tag in _SPACED:
            self.handle_data(" ")

    def end_block(self) -> None:
        lines = [Line(number, "".join(texts).strip()) for number, texts in self._texts.items()]
        lines = [line for line in lines if line.text]
        if self._heading:
            words = " ".join(line.text for line in lines).split()
            self.blocks.append(self._heading._replace(text=" ".join(words).strip(_PERMALINK_MARKS)))
        elif lines:
            self.blocks.append(lines)
        self._texts = {}
        self._heading = None


def html_blocks(text: str) -> list[Block]:
    reader = _HtmlReader()
    reader.feed(text.replace("<![", "<! ["))  # a browser reads these as comments, and the parser fails on some
    reader.close()
    reader.end_block()
    return reader.blocks
