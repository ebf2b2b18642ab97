"""Distilling real transformers: tiny ones with random weights, and all-MiniLM-L6-v2 from the Hugging Face Hub."""

import importlib.util
import random
import re
import signal
from pathlib import Path

import numpy as np
import pytest

import w2vcli
from tests import samples
from tests.running import read_until, start
from tests.static_models import FAMILIES, WORDS, tiny_tokenizer
from w2vcli.formats.hub import local_folder
from w2vcli.runtime.errors import DataError
from w2vcli.training.distillation.teacher import Teacher, teacher_folder

pytestmark = [
    pytest.mark.slow,
    pytest.mark.skipif(not importlib.util.find_spec("sentence_transformers"), reason="needs the distill extra"),
]
MINILM = "hf:sentence-transformers/all-MiniLM-L6-v2"


def tiny_teacher(family="wordpiece", pooling="mean", prompt=None):
    """It is saved in the folder `teacher`."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer import modules
    from tokenizers.processors import TemplateProcessing
    from transformers import BertConfig, BertModel, PreTrainedTokenizerFast

    tokenizer = tiny_tokenizer(family)
    padding = tokenizer.id_to_token(0)
    tokenizer.post_processor = TemplateProcessing(single=f"{padding} $A {padding}", special_tokens=[(padding, 0)])
    PreTrainedTokenizerFast(tokenizer_object=tokenizer, pad_token=padding).save_pretrained("bert")
    torch.manual_seed(1)
    shape = {"hidden_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2, "intermediate_size": 32}
    BertModel(BertConfig(vocab_size=tokenizer.get_vocab_size(), **shape)).save_pretrained("bert")
    layers = [modules.Transformer("bert"), modules.Pooling(32, pooling, include_prompt=False), modules.Dense(32, 24)]
    prompts = {"prompts": {"text": prompt}, "default_prompt_name": "text"} if prompt else {}
    model = SentenceTransformer(modules=layers, device="cpu", **prompts)
    model.save("teacher", create_model_card=False)
    return model


def sentences(count):
    generator = random.Random(1)
    return [" ".join(generator.choices([*WORDS, "zebra"], k=generator.randint(3, 9))) for _ in range(count)]


@pytest.mark.parametrize("pooling", ["mean", "cls"])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_teacher_keeps_its_own_pooling_and_prompt(family, pooling):
    model = tiny_teacher(family, pooling, prompt="the king is ")
    teacher = Teacher(teacher_folder("teacher"), "teacher")
    texts = sentences(5)
    expected = model.encode(texts)
    assert np.allclose(teacher.embed(teacher.inputs_of_texts(texts)), expected, atol=1e-5)
    cat = teacher.tokenizer.encode("cat", add_special_tokens=False).ids
    assert np.allclose(teacher.embed([teacher.input_of_tokens(cat)]), model.encode(["cat"]), atol=1e-5)


@pytest.mark.parametrize("family", FAMILIES)
def test_a_fitted_model_agrees_with_its_teacher(family):
    tiny_teacher(family)
    model = w2vcli.distill("teacher", sentences(600), "m.w2v")
    facts = w2vcli.info("m.w2v")
    assert facts["agreement"] > 0.5 and facts["added rows"] == 1 and facts["dim"] == 24
    assert "zebra" in model


def test_teachers_that_differ_only_in_a_later_layer_are_told_apart():
    model = tiny_teacher()
    first = Teacher(teacher_folder("teacher"), "teacher").checksum
    model[2].linear.bias.data += 1
    model.save("other", create_model_card=False)
    assert Teacher(teacher_folder("other"), "other").checksum != first


def test_a_run_that_is_stopped_goes_on(cli):
    tiny_teacher()
    samples.write_lines("corpus.txt", sentences(20_000))
    line = "distill teacher corpus.txt -o m.w2v --checkpoint run.ckpt"
    with start(line) as process:
        read_until(process, "asking the teacher")
        process.send_signal(signal.SIGINT)
        process.communicate()
    assert process.returncode == 130 and not Path("m.w2v").exists()
    said = cli(line, "--resume").err
    assert "resuming from run.ckpt" in said and "held-out sentences" in said
    assert w2vcli.info("run.ckpt")["finished"]


def test_a_real_teacher_gives_meaning_and_gains_from_a_corpus(cli, data):
    try:
        local_folder(MINILM, ["modules.json"])
    except DataError as error:
        pytest.skip(str(error))
    said = cli(f"distill {MINILM} --time 40 -o m.w2v", data / "labelled/banking77-test.csv").err
    after, before = map(float, re.search(r"Spearman (\S+) \((\S+) before", said).groups())
    assert after > before + 0.03
    assert "doctors" in [row[-2] for row in cli("query nn m.w2v doctor").rows]
