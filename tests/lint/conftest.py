import json

import pytest

from pool_daemons.lint import cli


class Bench:
    """A directory to lint in, with a script that jobs can name and no pool."""

    def __init__(self, directory, capsys):
        self.directory = directory
        self.capsys = capsys
        self.write("run.sh", "#!/bin/sh\n").chmod(0o755)

    def write(self, name, text=""):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    def run(self, *words):
        """The exit status. What was printed is left in `out` and `err`."""
        status = cli.main(list(words))
        self.out, self.err = self.capsys.readouterr()
        return status

    def findings(self, *words):
        assert self.run("--format", "json", *words) in (0, 1), self.err
        return json.loads(self.out)

    def places(self, *words):
        return [(found["rule"], found["line"]) for found in self.findings(*words)]

    def lint(self, name, text, *words):
        self.write(name, text)
        return self.places(name, *words)


@pytest.fixture
def bench(tmp_path, monkeypatch, capsys):
    (tmp_path / "work").mkdir()
    monkeypatch.chdir(tmp_path / "work")
    monkeypatch.setenv("CONDOR_CONFIG", "ONLY_ENV")
    return Bench(tmp_path / "work", capsys)
