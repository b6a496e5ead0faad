"""Against the exact definition, altx's own outputs, and the examples in altx's manual."""

import ast
import json
import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from shared import reference_module, shared_path

from shiftline.laws import ALT, ExtractMethods


@pytest.mark.parametrize(
    "name", ["univariate", "three_channels", "two_scales", "stride", "hop", "train_length"]
)
def test_features_match_altx_and_the_definition(name):
    described = json.loads(shared_path("reference/laws.json").read_text())
    arrays, reference = np.load(shared_path("reference/laws.npz")), reference_module("laws")
    case, methods = described["cases"][name], described["methods"]
    train, labels, test = (arrays[f"{name}_{part}"] for part in ("train", "labels", "test"))
    model = ALT(train, labels, **{key: case[key] for key in ("R", "L", "K", "train_length")})
    model.train()
    features = model.transform_set(test, methods)
    assert list(map(list, model.RLK)) == case["RLK"]
    counts = [np.unique(y, return_counts=True)[1].tolist() for y, _ in model.Ps.values()]
    assert counts == case["laws_per_class"]
    assert_allclose(features, arrays[f"{name}_features"], rtol=2 * case["float64_max_rel_diff"])

    lengths = case["train_length"] or [None] * len(train)
    series = [np.atleast_2d(x).astype(float)[:, :n] for x, n in zip(train, lengths, strict=True)]
    exact = reference.train(series, labels, model.RLK)
    expected = [reference.transform(exact, np.atleast_2d(z).astype(float), methods) for z in test]
    assert_allclose(features, expected, rtol=1e-9)
    extracted = ExtractMethods.extract(arrays["doc_scores"], methods)
    assert_allclose(extracted, arrays["doc_scores_features"], rtol=1e-4)


def test_the_manuals_examples_print_its_numbers(tmp_path, monkeypatch, capsys):
    torch = pytest.importorskip("torch")
    text = next(shared_path("seeds").glob("001*")).read_text()
    monkeypatch.chdir(tmp_path)
    namespace, printed, state = {}, [], np.random.get_state()  # noqa: NPY002
    with torch.random.fork_rng():
        for block in text.replace("from altx", "from shiftline.laws").split("\n\n"):
            try:
                code = ast.parse(block)
            except SyntaxError:
                continue
            runs = any(isinstance(n, ast.Call | ast.Import) for n in ast.walk(code))
            if runs and not re.match(r"tensor|output shape|RLK |feature |train: |tau ", block):
                exec(block, namespace)
                printed += capsys.readouterr().out.splitlines()
    np.random.set_state(state)  # noqa: NPY002
    assert len(printed) > 40
    assert [
        line for line in printed if line not in text and line.partition(": ")[2] not in text
    ] == []
