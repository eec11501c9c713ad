"""Text columns. A bag of words stands in for the network, except in the last two tests."""

import zlib
from concurrent.futures import ThreadPoolExecutor
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import osda
from osda.backbones import text
from osda.backbones.encoders import fit_encoder
from osda.core.arrays import unit
from osda.core.storage.migrations import Record, migrated
from osda.data.dataset import ReadOptions
from osda.data.domains import read_source

TOPICS = {"card": "my card was lost", "rate": "which exchange rate applies", "pin": "please reset the pin"}


def questions(topics, start=0):
    rows = [(f"{TOPICS[topic]} word{start + number}", topic) for topic in topics for number in range(25)]
    return pd.DataFrame(rows, columns=["question", "intent"])


def bag_of_words(texts):
    counts = [np.bincount([zlib.crc32(word.encode()) % 64 for word in each.split()], minlength=64) for each in texts]
    return unit(np.array(counts, dtype=np.float32))


@pytest.fixture
def embedded(monkeypatch):
    """The texts that reach the network."""
    seen = []
    network = SimpleNamespace(encode=lambda texts, **options: seen.extend(texts) or bag_of_words(texts))
    monkeypatch.setattr(text, "_load", lambda backbone, device: network)
    monkeypatch.setattr(text, "_latest_revision", lambda name: "first")
    return seen


def test_text_is_adapted_saved_and_embedded_only_once(embedded, tmp_path, monkeypatch):
    source, target = questions(["card", "rate"]), questions(TOPICS, start=30)
    osda.adapt(source, target, out=tmp_path, report=False)
    assert osda.evaluate_run(tmp_path, target).os_star > 0.9
    monkeypatch.setattr(text, "_load", None)
    monkeypatch.setattr(text, "_latest_revision", None)
    model = osda.load(tmp_path)
    assert (
        model.encoder.backbone == text.TextBackbone(text.DEFAULT_TEXT_BACKBONE, "first") == text.TextBackbone.choose()
    )
    assert model.predict([target["question"][0]])["label"].tolist() == ["card"]
    assert len(embedded) == 125


def test_a_blank_text_keeps_its_row_with_no_label(embedded):
    source = questions(["card", "rate"])
    model = osda.adapt((source["question"].tolist(), source["intent"]), source["question"])
    with pytest.warns(osda.OsdaWarning, match="cannot be read"):
        assert model.predict([" ", source["question"][0], None])["label"].isna().tolist() == [True, False, True]


def test_another_model_or_a_changed_folder_is_never_served_from_the_cache(embedded, tmp_path):
    for backbone, weights in ((None, "a"), ("other-model", "a"), (tmp_path, "a"), (tmp_path, "a"), (tmp_path, "b")):
        (tmp_path / "model.safetensors").write_text(weights)
        osda.embed(["one text"], backbone=backbone)
    assert len(embedded) == 4


def test_a_rerun_resumes_from_the_cache(embedded, monkeypatch):
    texts = questions(TOPICS)["question"].tolist()

    def interrupt(batch, **options):
        if len(embedded) == 20:
            raise KeyboardInterrupt
        return embedded.extend(batch) or bag_of_words(batch)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(text, "_TEXTS_PER_SAVE", 10)
        patch.setattr(text, "_load", lambda backbone, device: SimpleNamespace(encode=interrupt))
        osda.embed(texts)
    assert_array_equal(osda.embed(texts)["X"], unit(bag_of_words(texts)))
    assert sorted(embedded) == sorted(texts)


def test_runs_that_share_a_cache_are_all_right(embedded, monkeypatch):
    monkeypatch.setattr(text, "_TEXTS_PER_SAVE", 8)
    jobs = [questions(TOPICS, start)["question"].tolist() for start in (0, 5, 10)]
    with ThreadPoolExecutor(3) as pool:
        for texts, arrays in zip(jobs, pool.map(osda.embed, jobs), strict=True):
            assert_array_equal(arrays["X"], unit(bag_of_words(texts)))


def test_texts_are_batched_by_their_tokens_and_come_back_in_order(embedded, monkeypatch):
    class Words:
        model_max_length = 8

        def __call__(self, texts, max_length, **options):
            return {"attention_mask": [np.arange(max_length) < len(each.split()) for each in texts]}

    batches, texts = [], ["a b c", "lengthy", "d e f", "g", "h i j k l m n o p", "wordier"]
    network = SimpleNamespace(tokenizer=Words(), max_seq_length=8, device=SimpleNamespace(type="cpu"))
    network.encode = lambda batch, **options: batches.append(sorted(batch)) or bag_of_words(batch)
    monkeypatch.setattr(text, "_load", lambda backbone, device: network)
    monkeypatch.setattr(text, "_TOKENS_ON_CPU", 6)
    assert_array_equal(osda.embed(texts)["X"], unit(bag_of_words(texts)))
    assert batches == [[texts[4]], ["a b c", "d e f"], ["g", "lengthy", "wordier"]]


def test_text_and_numbers_count_by_what_they_tell_of_the_classes(embedded):
    table, noise = questions(["card", "rate"]), np.random.default_rng(0).normal(size=50)
    telling_numbers = table.assign(
        question=table["question"].to_numpy()[noise.argsort()], amount=np.repeat([0.5, 9], 25)
    )
    for frame, is_text_telling in ((table.assign(amount=1000 * noise), True), (telling_numbers, False)):
        source = read_source(frame, ReadOptions())
        variances = fit_encoder(source).encode(source).X.var(axis=0)
        ratio = variances[1:].sum() / variances[0]
        assert ratio > 5 if is_text_telling else ratio < 0.2


def test_a_method_that_reads_text_gets_the_texts():
    source = read_source(questions(["card"]), ReadOptions())
    texts = fit_encoder(source, raw_input="text").encode(source).X
    assert texts.dtype == object and texts.tolist() == source.items["question"].tolist()


def test_embed_writes_the_text_alone_and_refuses_plain_features(embedded, run_osda, npz_files, tmp_path):
    table = questions(["card", "rate"])
    table.assign(amount=0.5).to_csv(tmp_path / "q.csv", index=False)
    assert run_osda("embed", tmp_path / "q.csv", "--out", tmp_path / "q.npz").code == 0
    with np.load(tmp_path / "q.npz") as arrays:
        assert_array_equal(arrays["X"], unit(bag_of_words(table["question"])))
        assert_array_equal(arrays["y"], table["intent"])
    assert "no images or text" in run_osda("embed", npz_files[0], "--out", tmp_path / "x.npz").err


def test_a_missing_extra_or_missing_weights_say_what_to_do(monkeypatch):
    def offline(*arguments, **options):
        raise ConnectionError

    monkeypatch.setattr("huggingface_hub.hf_hub_download", offline)
    monkeypatch.setattr(text, "find_spec", lambda name: True)
    with pytest.raises(osda.InputError, match="--backbone FOLDER"):
        osda.embed(["one text"])
    monkeypatch.setattr(text, "find_spec", lambda name: None)
    with pytest.raises(osda.InputError, match=r"pip install 'osda-toolkit\[text\]'"):
        osda.embed(["one text"])


@pytest.mark.parametrize(
    ("name", "seen"),
    [
        ("intfloat/e5-small-v2", "query: a text"),
        ("intfloat/multilingual-e5-large", "query: a text"),
        ("intfloat/multilingual-e5-large-instruct", "a text"),
        ("all-MiniLM-L6-v2", "a text"),
    ],
)
def test_an_e5_model_gets_its_prefix(embedded, name, seen):
    osda.embed(["a text"], backbone=name)
    assert embedded == [seen]


def test_an_e5_model_that_was_stored_without_a_prefix_gets_none(embedded):
    stored = Record("TextBackbone", 1, {"name": "intfloat/e5-small-v2", "revision": "first", "is_local": False})
    for backbone in (text.TextBackbone.choose("intfloat/e5-small-v2"), text.TextBackbone(**migrated(stored).fields)):
        backbone.embed(np.array(["a text"], dtype=object))
    assert embedded == ["query: a text", "a text"]


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (ImportError("needs fugashi"), "^sentence-transformers cannot load some/model. ImportError: needs fugashi"),
        (OSError("no connection"), "cannot be downloaded.*--backbone FOLDER.*no connection"),
    ],
)
def test_a_failed_load_names_its_cause(monkeypatch, error, message):
    monkeypatch.setattr(pytest.importorskip("sentence_transformers"), "SentenceTransformer", Mock(side_effect=error))
    with pytest.raises(osda.InputError, match=message):
        osda.embed(["one text"], backbone=text.TextBackbone("some/model", "first"))


@pytest.mark.parametrize("precision", ["float32", "bfloat16"])
def test_the_english_model_gives_the_benchmarks_features(real_data, monkeypatch, precision):
    pytest.importorskip("sentence_transformers")
    monkeypatch.setattr("osda.core.devices.fast_dtype", lambda device: getattr(torch, precision))
    monkeypatch.setattr(text, "_load", text._load.__wrapped__)
    table = pd.read_csv(real_data / "banking77" / "test.csv")[::200]
    reference = np.load(real_data / "features" / "banking77" / "test.npz")["X"][::200].astype(np.float32)
    found = osda.embed(table, backbone="all-MiniLM-L6-v2")["X"]
    assert_allclose((found * unit(reference)).sum(axis=1), 1, atol=0.001)


def test_the_default_model_reads_other_languages():
    pytest.importorskip("sentence_transformers")
    english = ["Where is my parcel?", "I want my money back.", "I forgot my password."]
    others = [
        "我的快递在哪里",
        "请把钱退给我",
        "密码想不起来了",
        "Где моя посылка?",
        "Верните мои деньги.",
        "Я забыл пароль.",
    ]
    others += ["Wo bleibt mein Paket?", "Quiero que me devuelvan el dinero.", "パスワードを忘れました。"]
    try:
        X = osda.embed(english + others)["X"]
    except osda.InputError as error:
        if "cannot be downloaded" not in str(error):
            raise
        pytest.skip(str(error))
    assert (X[3:] @ X[:3].T).argmax(axis=1).tolist() == [0, 1, 2] * 3


def test_a_named_topic_and_a_corrected_text_last_into_the_next_batch(embedded):
    first, later = questions(TOPICS, start=30), questions(TOPICS, start=60)
    given = pd.DataFrame({"id": [0, 50], "label": ["rate", "pin"]})
    model = osda.adapt(osda.adapt(questions(["card", "rate"]), first, target_labels=given), later)
    assert np.mean(model.predict(later)["label"][50:] == "pin") > 0.8
    assert model.predict(first)["label"][0] == "rate"
