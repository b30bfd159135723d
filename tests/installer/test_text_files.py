import runpy

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pool_daemons import config
from pool_daemons.installer import PLAYBOOKS, knobs

HOST = runpy.run_path(PLAYBOOKS / "plugins/module_utils/pool_host.py")
with_block, with_hosts_block = HOST["with_block"], HOST["with_hosts_block"]

BLOCK = "192.0.2.11 wn1.lab.example wn1\n"
LINES = st.lists(st.text("ab #.1\t\x0c", max_size=8), max_size=5).map(
    lambda lines: "".join(f"{line}\n" for line in lines)
)


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_the_hosts_own_name_no_longer_leads_to_loopback(newline):
    lines = ["127.0.0.1 localhost WN1 # ours", "127.0.1.1\twn1.lab.example wn1", "# wn1", "192.0.2.99\tprinter"]
    assert with_hosts_block(newline.join(lines), BLOCK).splitlines() == [
        "127.0.0.1 localhost # ours",
        "# wn1",
        "192.0.2.99\tprinter",
        HOST["BEGIN"],
        BLOCK.strip(),
        HOST["END"],
    ]


@settings(derandomize=True, deadline=None)
@given(LINES, LINES)
def test_a_block_can_be_set_again_and_taken_out_without_touching_the_rest(before, after):
    text = with_block(before, "old") + after
    assert with_block(with_block(text, BLOCK), BLOCK) == with_block(before, BLOCK) + after
    assert with_block(text, "") == before + after


def test_a_block_with_no_end_is_refused_rather_than_guessed():
    with pytest.raises(ValueError, match="is missing"):
        with_block(f"{HOST['BEGIN']}\nsomeone's own line\n", BLOCK)


def test_pool_config_values_stay_single_values():
    given = {"START": "a &&\n  b\nKILL = true\n", "LIST": ["x", 2], "FLAG": False, "BLANK": None, "use ROLE": "Submit"}
    loaded = config.from_text(knobs.as_lines(given))
    assert [loaded.text(name) for name in ("START", "LIST", "FLAG", "BLANK")] == [
        "a && b KILL = true",
        "x, 2",
        "False",
        "",
    ]
    assert "KILL" not in loaded.names()
    assert "SCHEDD" in loaded.items("DAEMON_LIST")
