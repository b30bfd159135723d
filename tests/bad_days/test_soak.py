import pytest
from bad_days.soaking import DAEMONS, SoakedPool
from pools import until

SIZE = 100
SLACK = 300  # objects: a third of one for each job


@pytest.mark.slow
@pytest.mark.ci
@pytest.mark.timeout(600)
def test_more_jobs_leave_no_more_objects_or_descriptors(tmp_path):
    pool = SoakedPool(tmp_path)
    pool.start()
    try:
        for size in (SIZE // 4, SIZE // 4, SIZE):
            before, pool.serial = pool.census(), 0  # the same kinds again, since the negotiator keeps the last few
            pool.round(1, size)
        assert before.keys() >= {*DAEMONS, "procd", "shadow", "starter"}

        def growth():
            after = pool.census()
            figures = {
                name: (after[name][1] - fds, after[name][2] - objects) for name, (_, fds, objects) in before.items()
            }
            print(figures)
            return [name for name, (fds, objects) in figures.items() if fds > 0 or objects > SLACK]

        until(lambda: not growth())  # timers hold a little for some seconds
    finally:
        pool.stop()
