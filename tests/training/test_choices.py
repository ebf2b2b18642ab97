"""A model's settings follow from the caller's choices and a summary of the corpus."""

import pytest

from w2vcli.runtime.rules import RULES
from w2vcli.training.choices import Choices
from w2vcli.training.models import MODULES, model_type
from w2vcli.training.summary import CorpusSummary

TINY = CorpusSummary(known_tokens=5, tokens=5, documents=1, labels=1, document_weight=1.0)
HUGE = CorpusSummary(known_tokens=10**11, tokens=10**11, documents=10**8, labels=10**5, is_multi_label=True)


def test_every_flag_of_a_model_can_be_chosen():
    assert RULES.keys() <= set(Choices.names())


@pytest.mark.parametrize("name", MODULES)
@pytest.mark.parametrize("corpus", [TINY, HUGE], ids=["tiny", "huge"])
def test_the_corpus_changes_neither_the_flags_nor_the_traits_of_a_model(name, corpus):
    model = model_type(name)
    typical = model.settings(Choices(), CorpusSummary())
    settings = model.settings(Choices(), corpus)
    assert settings.flags() == typical.flags()
    assert model.traits(settings) == model.traits(typical)


def test_a_preset_fills_in_only_what_the_caller_left_open():
    choices = Choices(dim=16, preset="fast").filled_from(Choices(dim=96, window=2))
    assert choices.values() == {"dim": 16, "window": 2}
    assert choices.given() == {"dim"}
    assert choices.blame("dim") == "--dim 16"
    assert choices.blame("window") == "--preset fast (which sets --window 2)"
