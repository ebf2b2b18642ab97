"""The phrases that a model joins and the stop words that it drops. `joiner.py` does the same on compiled code."""

import dataclasses

from w2vcli.runtime import limits

SENTENCE_BREAK = "\u02ad\u02ac\u02ad\u02ac"  # letters, so that it is a token, but of no language


@dataclasses.dataclass(frozen=True)
class Joining:
    phrases: frozenset[str] = frozenset()  # with spaces between a phrase's words
    stop_words: frozenset[str] = frozenset()

    def apply(self, tokens: list[str]) -> list[str]:
        """Join the longest phrase at each place, from the left, and then drop the stop words."""
        joined = []
        start = 0
        while start < len(tokens):
            end = self._end_of_phrase(tokens, start)
            joined.append("_".join(tokens[start:end]))
            start = end
        return [token for token in joined if token != SENTENCE_BREAK and token not in self.stop_words]

    def _end_of_phrase(self, tokens: list[str], start: int) -> int:
        furthest = min(start + limits.PHRASE_WORDS, len(tokens))
        for end in range(furthest, start + 1, -1):
            if " ".join(tokens[start:end]) in self.phrases:
                return end
        return start + 1
