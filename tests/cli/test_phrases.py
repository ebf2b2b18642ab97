from pathlib import Path

from tests import samples


def test_phrases_are_joined_saved_applied_and_lengthened(cli):
    lines = [*samples.planted(), *(f"a{n % 15} new york times b{n % 15}" for n in range(20)), "", "new", "york rare"]
    samples.write_lines("corpus.txt", lines)
    once = cli("phrases corpus.txt --save list.tsv").out
    assert once.splitlines() == [line.replace("new york", "new_york") for line in lines]
    score = (20 - 5) * sum(len(line.split()) for line in lines) / (21 * 21)
    assert f"new\tyork\t{score:.2f}\n" in Path("list.tsv").read_text()
    assert "new_york_times" in cli("phrases -", stdin=once).out
    assert cli("phrases - --apply list.tsv", stdin="in  new york\r\n").out == "in new_york\n"
