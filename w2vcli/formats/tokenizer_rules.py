"""A file names the exact rule that cut its text. A user knows several of those rules by one name."""

TOKENIZER_NAMES = {
    "whitespace": "whitespace",
    "words": "words",  # of format versions 1 and 2
    "words-2": "words",
    "words-2-icu": "words",
}
