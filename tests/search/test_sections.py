"""Cutting Markdown, HTML and text into sections."""

import random

import pytest

from w2vcli.search.sections import LONGEST_SECTION, sections_of

MARKDOWN = """---
title: "The guide"
tags: [secret]
---
Before any heading.

# Install ##
## On **Linux**
Run the script.

````sh
# no heading
```
# nor this
````
Underlined
----------
- an item
---
<!-- hidden
# comment -->
#hashtag

## Empty
# C#
Sharp.
"""
HTML = """<html><head><title>Site</title><style>p { color: red }</style>
<script>var heading = "<h1>no</h1>";</script></head>
<body><h1>Fish &amp; <em>chips</em><a href="#f">¶</a></h1>
<p>Fr<b>ied</b><br>hot<p hidden>unseen<p>again
<div style="display: none"><div>deep</div>unseen</div><![odd]>
<h2>Prices</h2><table><tr><td>cod<td>five</table><!-- unseen -->
"""


def placed(text, suffix, split=""):
    return [(section.line, section.heading, section.text) for section in sections_of(text, suffix, split)]


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_markdown_is_cut_at_its_headings(line_end):
    assert placed(MARKDOWN.replace("\n", line_end), ".md") == [
        (5, "The guide", "Before any heading."),
        (8, "On Linux", "Run the script. # no heading ``` # nor this"),
        (16, "Underlined", "- an item #hashtag"),
        (24, "Empty", "Empty"),
        (25, "C#", "Sharp."),
    ]


def test_a_title_has_every_heading_above():
    assert sections_of(MARKDOWN, ".md", "")[1].title == "The guide › Install › On Linux"


def test_html_gives_only_what_it_shows():
    assert placed(HTML, ".html") == [(3, "Fish & chips", "Fried hot again"), (6, "Prices", "cod five")]


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("---\n# Intro\n\nSecret plan\n---", ["Secret plan"]),
        ("---\nNote: one\n\nSecret plan\n\n---", ["Note: one Secret plan"]),
        ("---\n# a comment\ntags:\n- a\nmore: |\n  b\n---\nText", ["Text"]),
        ("+++\ndraft = true\n+++\nText", ["Text"]),
        ("# A\n\n    <!-- code\n\n# B\nx --> y", ["<!-- code", "x --> y"]),
        ("# A\n<!-- closed -->\n<!-- open\n# B\nmore", ["<!-- open", "more"]),
    ],
)
def test_only_real_front_matter_and_comments_are_left_out(text, shown):
    assert [section.text for section in sections_of(text, ".md", "")] == shown


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ("<p hidden>a<div>shown</div><h1>H</h1>more", ["shown", "more"]),
        ("<p hidden><b>a<h1>H</h1>more", ["more"]),
        ("<li hidden><p>x<li>visible", ["visible"]),
        ("<li hidden><ul><li>x</ul><li>visible", ["visible"]),
        ("<dt hidden>x<dd>visible", ["visible"]),
        ("<table><tr hidden><td>x<tr><th hidden>y<td>visible", ["visible"]),
        ("<p>visible<noscript><div>x</div></noscript>", ["visible"]),
        ('<div hidden="until-found">folded</div>', ["folded"]),
    ],
)
def test_a_hidden_element_ends_where_a_browser_ends_it(text, shown):
    assert [section.text for section in sections_of(text, ".html", "")] == shown


def test_a_heading_has_no_permalink_mark():
    text = '<h2>Security<span><a href="#s">#</a></span></h2>a<h2><a>¶</a> Use</h2>b<h2><a>C<b>#</b></a></h2>c'
    assert [section.heading for section in sections_of(text, ".html", "")] == ["Security", "Use", "C#"]


def test_paragraphs_are_cut_where_there_is_no_heading_or_on_request():
    first = "The first paragraph is long enough."
    second = "And so is the second paragraph."
    text = f"{first}\n\nTiny.\n\n{second}\n"
    assert placed(text, ".txt") == [(1, "", first), (3, "", f"Tiny. {second}")]
    assert len(placed(text, ".txt", "headings")) == 1
    assert placed(f"# Top\n{text}", ".md", "paragraphs") == [(2, "Top", first), (4, "Top", f"Tiny. {second}")]


@pytest.mark.parametrize("unit", ["A sentence ends. ", "word ", "line\n", "paragraph\n\n", "字"])
def test_a_long_section_is_cut_further_and_loses_nothing(unit):
    sections = sections_of(f"# Long\n{unit * 6000}", ".md", "")
    assert len(sections) > 1
    assert {section.heading for section in sections} == {"Long"}
    assert max(len(section.text) for section in sections) < 1.1 * LONGEST_SECTION
    assert "".join(section.text for section in sections).replace(" ", "") == "".join(unit.split()) * 6000


@pytest.mark.parametrize("suffix", [".md", ".html", ".txt"])
def test_any_text_gives_sections_in_the_order_of_its_lines(suffix):
    marks = ["\n", "\n", "# ", "```", "---", "===", "word ", "<h1>", "</h1>", "<p>", "<![", "<!--", "-->", "&#", "<"]
    generator = random.Random(0)
    for _ in range(300):
        text = "".join(generator.choices(marks, k=30))
        sections = sections_of(text, suffix, "")
        lines = [section.line for section in sections]
        assert lines == sorted(lines)
        assert all(section.text and 1 <= section.line <= text.count("\n") + 1 for section in sections)
