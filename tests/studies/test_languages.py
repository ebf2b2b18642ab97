from tests import samples

GERMAN = str.maketrans("abcdz", "ABCDZ")


def test_parallel_files_share_one_space(cli):
    samples.write_lines("en.txt", samples.planted())
    samples.write_lines("de.txt", [text.translate(GERMAN) for text in samples.planted()])
    cli("train --model docmodel --dim 16 --parallel en=en.txt --parallel de=de.txt -o both.w2v")
    assert cli("query nn both.w2v b7 --lang en --to-lang de -k 1").rows[0][2] == "B7"
    hit = cli("query search both.w2v -k 1 --lang de --to-lang en", samples.planted()[8].translate(GERMAN)).rows[0]
    assert hit[2] == "9" and samples.planted()[8].startswith(hit[4])
    assert "no language 'fr', only en, de" in cli("query nn both.w2v a1 --lang fr", code=1).err

    rows = cli("topics both.w2v -k 4 --words 1 --json").records
    assert [row["lang"] for row in rows] == ["en", "de"] * 4
    assert [row["words"][0][0].upper() for row in rows[::2]] == [row["words"][0][0] for row in rows[1::2]]

    samples.write_posts("en.jsonl", samples.planted(40, seed=1))
    samples.write_posts("de.jsonl", [text.translate(GERMAN) for text in samples.planted(40, seed=2)])
    cli("classify fit both.w2v en.jsonl --lang en -o c.w2v")
    assert cli("classify test c.w2v de.jsonl --lang de").rows[0] == ["accuracy", "1.000000"]
