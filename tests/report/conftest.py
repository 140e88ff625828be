import pytest


@pytest.fixture
def html(tmp_path):
    def write(report):
        report.save(tmp_path / "report.html")
        return (tmp_path / "report.html").read_text(encoding="utf-8")

    return write
