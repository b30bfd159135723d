"""What fuzzing and reading for limits found, each as the user would have met it."""

from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.classad import embedded, evaluate, long_form, parse, parse_ads, to_stored

JOB = "executable = /bin/true\n"


@settings(derandomize=True, deadline=None)
@given(st.text('\\"a ', max_size=6))
def test_a_string_reads_back_whatever_follows_it(text):
    assert evaluate(parse(f'{{{embedded(text)}, "next"}}', old=True)) == [text, "next"]
    (ad,) = parse_ads(long_form([("List", to_stored([text, text])), ("Text", text)]))
    assert ad.evaluate("List") == [text, text] and ad["Text"] == text


def test_requirements_may_end_in_a_backslash(desk):
    desk.write("job.sub", JOB + '+Folder = "C:\\data\\"\nrequirements = Folder == "C:\\data\\"\nqueue')
    desk.run("condor_submit", "-dry-run", "ads", "job.sub")
    (job,) = parse_ads(desk.read("ads"))
    assert job["Folder"] == "C:\\data\\" and evaluate(job["Requirements"].conjuncts()[0], job) is True


def test_the_linter_names_a_file_of_rows_that_is_not_text(desk, refusal):
    desk.write("job.sub", JOB + "queue from rows\n")
    (desk.work / "rows").write_text("one\n", "utf-16")
    assert "rows:1:1" in (said := refusal("poolctl", "lint", "--no-pool", "job.sub")) and "UTF-8" in said
