import random
import signal
import time
from pathlib import Path

import pytest

import w2vcli
from tests import samples
from tests.running import read_until, start
from w2vcli.runtime.errors import DataError


@pytest.mark.parametrize(
    "model, number, code",
    [
        *((model, signal.SIGKILL, -9) for model in ("sgns", "cbow --loss hs", "pv-dbow", "pv-dm", "glove", "docmodel")),
        ("sgns --deterministic", signal.SIGKILL, -9),
        ("sgns --loss softmax", signal.SIGINT, 130),
        ("cbow", signal.SIGTERM, 143),
    ],
)
def test_a_run_that_is_stopped_and_resumed_gives_the_same_bytes(model, number, code, cli, corpus):
    epochs = {"glove": 8, "docmodel": 30}.get(model, 80)  # enough that the signal comes well before the end
    threads = 3 if "--deterministic" in model else 1
    line = f"train corpus.txt --dim 16 --threads {threads} --epochs {epochs} --model {model}"
    cli(f"{line} -o whole.w2v")
    with start(f"{line} -o m.w2v --checkpoint c --checkpoint-every 0") as process:
        read_until(process, "epoch 2/")
        time.sleep(random.Random(model).random() / 100)
        process.send_signal(number)
        process.communicate()
    assert process.returncode == code and not Path("m.w2v").exists()
    assert "add --resume" in cli(f"{line} -o m.w2v --checkpoint c", code=1).err
    assert "epoch 1/" not in cli(f"{line} -o m.w2v --checkpoint c --resume").err
    assert Path("m.w2v").read_bytes() == Path("whole.w2v").read_bytes()


def test_ctrl_c_writes_a_checkpoint_that_was_not_yet_due(cli, corpus):
    with start("train --model sgns corpus.txt --dim 16 --epochs 1000000 --checkpoint c") as process:
        read_until(process, "epoch 2/")
        process.send_signal(signal.SIGINT)
        process.communicate()
    facts = dict(cli("info c").rows)
    assert process.returncode == 130 and facts["finished"] == "false" and int(facts["epoch"]) >= 2


def test_a_run_that_on_epoch_stops_is_saved(corpus):
    w2vcli.train(corpus, dim=16, epochs=5, checkpoint="c", on_epoch=lambda epoch: epoch.number == 2)
    assert len(w2vcli.train(corpus, dim=16, epochs=5, checkpoint="c", resume=True).history) == 3


def test_resume_says_what_differs(corpus):
    w2vcli.train(corpus, dim=16, checkpoint="c")
    with pytest.raises(DataError, match="--window was 3 and is now 2"):
        w2vcli.train(corpus, dim=16, window=2, checkpoint="c", resume=True)
    with pytest.raises(DataError, match="the corpus differs"):
        w2vcli.train(samples.planted()[::-1], dim=16, checkpoint="c", resume=True)


def test_another_choice_is_refused_before_the_corpus_is_read(corpus):
    w2vcli.train(corpus, dim=16, epochs=1, checkpoint="c")
    Path("unreadable.txt").write_bytes(b"caf\xe9")
    with pytest.raises(DataError, match="--dim was 16 and is now 8"):
        w2vcli.train("unreadable.txt", dim=8, epochs=1, checkpoint="c", resume=True)


def test_a_choice_that_is_left_out_is_refused(corpus):
    w2vcli.train(corpus, dim=16, window=2, epochs=1, checkpoint="c")
    with pytest.raises(DataError, match="--window was 2 and is now 3"):
        w2vcli.train(corpus, dim=16, epochs=1, checkpoint="c", resume=True)


def test_a_run_keeps_its_former_defaults_however_often_it_is_resumed(corpus, monkeypatch):
    def one_more_epoch(**options):
        options |= {"dim": 16, "epochs": 9, "checkpoint": "c", "checkpoint_every": 0, "resume": True}
        return w2vcli.train(corpus, on_epoch=lambda epoch: True, **options)

    with monkeypatch.context() as earlier_release:
        earlier_release.setattr("w2vcli.training.checkpoint._DEFAULTS", 3)
        begun = one_more_epoch(window=5, negatives_per="window", spelling=0)
    assert one_more_epoch().settings == begun.settings
    assert one_more_epoch().settings == begun.settings
