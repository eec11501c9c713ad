import numpy as np
import pytest

import osda
from osda.core.typed_names import TypedNames


def typed(labels, classes, **options):
    return TypedNames.of(np.array(labels, dtype=object), classes, **options)


@pytest.mark.parametrize(
    ("label", "name"),
    [
        *((slip, "sound") for slip in ("sond", "sonud", "soundd", "s0und", "Soand", "sounds", "sound.")),
        ("bent_shft", "bent shaft"),
        ("cta", "cat"),
        ("catt", "cat"),
        ("cafe", "café"),
        ("clas 3", "class 3"),
        ("unkown", "unknown"),
    ],
)
def test_one_letter_from_a_class_is_a_slip(label, name):
    classes = ["sound", "bent shaft", "cat", "café", "class 3"]
    assert typed([label], classes).slips() == {label: name}
    marked = typed([label, f"New: {label}"], classes)
    assert not marked.slips() and marked.labels.tolist() == [label, label]


@pytest.mark.parametrize(
    "pair",
    [
        *("class 4,class 3", "class 30,class 3", "CD8,CD4", "CD4-,CD4+", "CD8a,CD8", "B cell,T cell", "typeA,typeB"),
        *("stage III,stage II", "bat,cat", "unsound,sound", "1.5,15", "1-2,12", "野良猫,野良犬", "b,a"),
    ],
)
def test_names_that_differ_on_purpose_are_new(pair):
    label, name = pair.split(",")
    names = typed([label], [name])
    assert names.new == {label: False} and not names.slips()


def test_a_short_name_that_resembles_a_class_is_pointed_out():
    with pytest.warns(osda.OsdaWarning, match="'cst' is nearly 'cat'") as caught:
        typed(["cst", "CD8", "ant"], ["cat", "CD4"]).warn_of_likenesses()
    assert not any(name in str(caught[0].message) for name in ("CD8", "ant"))


def test_spellings_of_one_name_are_one_class():
    names = typed(["Bent-shaft", "dry_run", "Dry run", "Dry run", "7", "UNKNOWN", -1, " "], ["bent shaft", "007"])
    assert names.labels.tolist() == ["bent shaft", *["Dry run"] * 3, "007", "unknown", "unknown", None]
    assert names.respelled == {"Bent-shaft": "bent shaft", "dry_run": "Dry run", "7": "007"}
    assert typed(["leakage", "leakge", "leakage"], ["sound"]).slips() == {"leakge": "leakage"}


def test_words_for_unknown_beside_numbered_classes():
    assert typed(["0", "3", "Unknown", -1.0], [0, 1], unknown_label=-1).labels.tolist() == [0, 3, -1, -1]
    assert typed(["-1", "unknown"], [-1, 1], unknown_label=0).labels.tolist() == [-1, 0]


def test_a_question_mark_is_no_class():
    with pytest.raises(osda.InputError, match="Leave a label empty"):
        typed(["?"], ["cat"]).refuse_slips("labels.csv")
