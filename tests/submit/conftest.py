import itertools

import pytest

from pool_daemons import config
from pool_daemons.errors import PoolError
from pool_daemons.submit import Submission

POOL = "ARCH = X86_64\nOPSYS = LINUX\nFILESYSTEM_DOMAIN = pool.test\n"


class Desk:
    """A directory with a script in it, from which submit texts are worked out."""

    def __init__(self, directory):
        self.directory = directory
        self.write("run.sh", "#!/bin/sh\n").chmod(0o755)

    def write(self, name, text=""):
        path = self.directory / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text.encode())
        return path

    def clusters(self, text, knobs="", **options):
        """`text` follows a first line that names the script."""
        text = f"executable = run.sh\n{text}\n"
        submission = Submission(text, "job.sub", config.from_text(POOL + knobs), str(self.directory), **options)
        self.warnings = submission.warnings
        return list(submission.clusters(itertools.count(7).__next__))

    def jobs(self, text, knobs="", **options):
        return [each.ad(proc) for each in self.clusters(text, knobs, **options) for proc in range(len(each.jobs))]

    def job(self, text, knobs="", **options):
        (job,) = self.jobs(f"{text}\nqueue", knobs, **options)
        return job

    def refusal(self, text, knobs="", **options):
        with pytest.raises(PoolError) as caught:
            self.clusters(text, knobs, **options)
        return str(caught.value)


@pytest.fixture
def desk(tmp_path):
    return Desk(tmp_path)
