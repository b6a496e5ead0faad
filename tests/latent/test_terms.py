from types import SimpleNamespace

from shiftline.latent import terms


def test_terms_with_like_records_keep_their_own_functions(monkeypatch):
    monkeypatch.setattr(terms, "_methods", {})
    monkeypatch.setattr(terms, "method", lambda function, *_: SimpleNamespace(address=id(function)))
    pairs = [(min, max), (sum, max), (min, abs)]
    rows = terms.pack_terms([terms.Term((1.0,), *pair) for pair in pairs]).rows
    assert rows[:, :2].tolist() == [[id(emit), id(pull)] for emit, pull in pairs]
