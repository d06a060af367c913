import pytest

from anonymizer.run.spans import layout
from anonymizer.run.spans.shelf import Shelf


@pytest.fixture(autouse=True)
def short_spans(monkeypatch):
    monkeypatch.setattr(layout, "SHORTEST_SPAN_S", 5)
    monkeypatch.setattr(layout, "LEAST_SPANS", 2)


@pytest.fixture
def finished(monkeypatch):
    """Each part that a worker made, in order."""
    parts, put = [], Shelf.put

    def noted(shelf, key, part):
        parts.append(put(shelf, key, part))
        return parts[-1]

    monkeypatch.setattr(Shelf, "put", noted)
    return parts


@pytest.fixture
def in_one_stream(monkeypatch):
    def call(function, *arguments, **options):
        with monkeypatch.context() as patch:
            patch.setattr(layout, "LEAST_SPANS", 1000)
            return function(*arguments, **options)

    return call
