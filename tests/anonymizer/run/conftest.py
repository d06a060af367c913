import pytest


@pytest.fixture(autouse=True)
def signs(tmp_path_factory, monkeypatch):
    """Where `Fragile` leaves word. Records that go to the user's state folder go there too."""
    folder = tmp_path_factory.mktemp("signs")
    monkeypatch.setenv("SIGNS", str(folder))
    monkeypatch.setenv("XDG_STATE_HOME", str(folder))
    return folder
