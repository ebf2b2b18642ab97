"""The stated limits. `docs/limits.md` lists them for users."""

TOKEN_BYTES = 4096
DIMENSION = 16_384
WINDOW = 1000
NEGATIVE = 1000
NGRAM_ORDER = 32
SUBWORD_LENGTH = 32
THREADS = 1024
RECORD_CHARACTERS = 64 << 20
RECORD_LINES = 1 << 20
PAIRS = 1000  # in a test set whose pairs are each set against each other
JSON_NESTING = 200
VOCABULARY = 2**31 - 2  # ids are int32
SMALLEST_MEMORY = 64 << 10
BUCKETS = 1 << 27
LABELS = 1 << 20
PHRASE_WORDS = 32
PAGE_POINTS = 20_000  # words, and documents
PAGE_TEXT = 50_000_000  # characters of --corpus
