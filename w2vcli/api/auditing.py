"""`w2vcli.audit`."""

from typing import TYPE_CHECKING

from w2vcli.api.arguments import Corpus, options_of
from w2vcli.corpus.sources import source_of
from w2vcli.runtime import report

if TYPE_CHECKING:
    from w2vcli.classify.auditing import Suspect


def audit(corpus: Corpus, k: int = 50, *, quiet: bool = True, **options: object) -> "list[Suspect]":
    """Up to `k` examples whose label is probably wrong, the likeliest mistake first, as in `w2vcli classify audit`.

    Each is a named tuple of `id`, `label`, `predicted`, `probability` and `text`. The options are `seed`, `threads`,
    and those on how to read text.
    """
    from w2vcli.classify.auditing import audit_labels

    given = options_of(options, "seed", "threads", k=k)
    with report.speaking(not quiet):
        source = source_of(corpus, given.reading())
        return audit_labels(source, given.reading(), given.compute(), count=k, seed=given.get("seed", 1))
