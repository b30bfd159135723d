from pathlib import Path

from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons.jobs import events, reference
from pool_daemons.jobs.arguments import join_arguments, split_arguments
from pool_daemons.shadow.user_logs import missing_from

seeded = settings(derandomize=True, deadline=None, max_examples=200)


@seeded
@given(reasons=st.lists(st.text(), min_size=1, max_size=4), data=st.data())
def test_a_log_cut_off_at_any_byte_is_completed_exactly(tmp_path_factory, reasons, data):
    earlier = events.event(events.ABORTED, 1, 0, 0, events.aborted("earlier")).encode()
    text = "".join(events.event(events.HELD, 2, n, 0, events.held(why, 1, 0)) for n, why in enumerate(reasons)).encode()
    assert text.count(b"\n...\n") == len(reasons)
    written = earlier + text[: data.draw(st.integers(0, len(text)))]
    log = tmp_path_factory.getbasetemp() / "cut.log"
    log.write_bytes(written)
    assert written + missing_from(bytes(log), text) == earlier + text


@seeded
@given(st.lists(st.text(alphabet="a '\"\t\n\\\u00a0")))
def test_arguments_survive_quoting(words):
    assert split_arguments(join_arguments(words)) == words


def test_the_reference_page_is_current():
    assert (Path(__file__).parents[2] / "docs/reference/job-attributes.md").read_text() == reference.page()
