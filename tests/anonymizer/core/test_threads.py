import pytest

from anonymizer.core import threads

V1 = {"cpu,cpuacct/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("membership", "files", "quotas"),
    [
        ("0::/", {"cpu.max": "max 100000\n"}, []),
        ("0::/", {"cpu.max": "150000 100000\n"}, [1.5]),
        ("0::/pod/job", {"pod/job/cpu.max": "max 100000", "pod/cpu.max": "200000 100000"}, [2]),
        ("5:memory:/a\n4:cpu,cpuacct:/a", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "50000\n"}, [0.5]),
        ("4:cpu,cpuacct:/", V1 | {"cpu,cpuacct/cpu.cfs_quota_us": "-1\n"}, []),
    ],
)
def test_a_containers_quota_is_found(tmp_path, membership, files, quotas):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": membership}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert list(threads.cpu_quotas(tmp_path)) == quotas


def test_a_quota_limits_the_cores_but_leaves_one(monkeypatch):
    monkeypatch.setattr(threads, "cpu_quotas", lambda: [0.25])
    assert threads.usable_cores.__wrapped__() == 1
