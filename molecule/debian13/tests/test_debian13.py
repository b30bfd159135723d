def test_a_job_runs_on_debian_13(pool):
    assert pool.finish(pool.submit(". /etc/os-release; echo $VERSION_ID", "c-wn1")) == "13"


def test_a_rerun_changes_nothing(pool):
    assert pool.play("site").count("changed=0") == 3
