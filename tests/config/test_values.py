from pathlib import Path

import pytest

from pool_daemons.config import detected, from_text, knobs, reference
from pool_daemons.errors import PoolError


def test_typed_readers():
    config = from_text("N = 2 * $(HOUR)\nB = 3 > 2\nL = a,b  c\nS = 1.5 Kb\nE = Memory > 1\nCLAIM_WORKLIFE =")
    assert (config.integer("n"), config.number("N"), config.boolean("B")) == (7200, 7200.0, True)
    assert (config.items("L"), config.size("S"), config.size("N")) == (["a", "b", "c"], 1536, 7200)
    assert config.expression("E").references == {("", "memory")}
    assert (config.integer("UNSET", 0), config.integer("CLAIM_WORKLIFE"), config.expression("UNSET")) == (0, 1200, None)


@pytest.mark.parametrize("reader", ["integer", "number", "boolean", "size", "expression"])
def test_a_bad_value_is_reported_where_it_was_set(reader):
    with pytest.raises(PoolError, match=r"<text>, line 2: X .*two words"):
        getattr(from_text("\nX = two words"), reader)("X")
    with pytest.raises(PoolError, match="_CONDOR_X"):
        getattr(from_text("", environ={"_CONDOR_X": "two words"}), reader)("X")


def test_a_subsystems_own_value_wins():
    text = "X = all\nStartd.X = $(X) mine\nY = <$(X)> $(SUBSYSTEM) $(IsStartd)"
    assert from_text(text, "STARTD").text("Y") == "<all mine> STARTD true"
    assert from_text(text, "SCHEDD").text("Y") == "<all> SCHEDD false"


def test_old_access_lists_add_to_the_new_ones():
    config = from_text("DENY_WRITE = a\nHOSTDENY_WRITE = b\nHOSTALLOW_READ = c")
    assert [config.items(name) for name in ("DENY_WRITE", "ALLOW_READ", "ALLOW_WRITE")] == [["a", "b"], ["c"], []]


@pytest.mark.parametrize(
    ("text", "name"),
    [
        ("NETWORK_HOSTNAME = a.pool.test\nDEFAULT_DOMAIN_NAME = other.test\nFULL_HOSTNAME = no", "a.pool.test"),
        ("NETWORK_HOSTNAME = a\nDEFAULT_DOMAIN_NAME = .pool.test", "a.pool.test"),
        ("NO_DNS = true\nDEFAULT_DOMAIN_NAME = pool.test\nNETWORK_INTERFACE = lo", "127-0-0-1.pool.test"),
    ],
)
def test_host_name_without_a_lookup(text, name, monkeypatch):
    monkeypatch.delattr(detected, "canonical_name")
    config = from_text(text)
    assert (config.text("UID_DOMAIN"), config.text("HOSTNAME")) == (name, name.split(".")[0])


def test_an_interface_that_is_not_there():
    with pytest.raises(PoolError, match="matches no interface"):
        from_text("NETWORK_INTERFACE = nosuch*").get("IP_ADDRESS")


def test_cpus_are_capped_inside_another_batch_system():
    assert from_text("", environ={"SLURM_CPUS_ON_NODE": "1"}).integer("NUM_CPUS") == 1


def test_settings_without_effect_are_named():
    config = from_text(
        """HOSTALOW_WRITE = *
        NEGOTIATOR_INTERVAL = 1
        SEC_CLIENT_AUTHENTICATION_METHODS = FS
        LONELY = $(LONELY) again
        HOSTNAME = x
        SITE = north
        Room = "$(SITE)"
        SLOT2_Room = 1
        STARTD.STARTD_ATTRS = Room
        STARTD_ATTRS = Room
        SLOT_TYPE_3 = 50%
        licence_limit = 2
        SWITCH = true
        if $(SWITCH)
        endif
        """
    )
    said = config.unsupported()
    assert [sentence.split()[2] for sentence in said] == ["1:", "2:", "3:", "4:", "5:"]
    assert said[0].endswith("Did you mean ALLOW_WRITE?") and "as soon as" in said[1]


def test_every_default_is_of_its_kind():
    config = from_text("NETWORK_HOSTNAME = a.pool.test")
    for knob in knobs.every():
        assert knob.kind in knobs.KINDS and not ("<" in knob.name and knob.default)
        reader = knob.kind if knob.kind in ("integer", "number", "size", "boolean", "expression") else "text"
        if knob.default or knob.kind == "detected":
            assert getattr(config, reader)(knob.name) is not None


def test_each_knob_is_declared_once():
    names = [knob.name.lower() for knob in knobs.every()]
    assert {name for name in names if names.count(name) > 1} == set()


def test_the_reference_page_is_current():
    page = Path(__file__).parents[2] / "docs/reference/knobs.md"
    assert page.read_text() == reference.page(), "python -m pool_daemons.config.reference > docs/reference/knobs.md"
