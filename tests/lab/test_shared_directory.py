import pool_nfs
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from pool_nfs import ShareError

MOUNT = ("192.168.56.210:/srv/shared", "/srv/shared")


def test_the_export_names_each_host_and_squashes_root():
    line = pool_nfs.exports("/srv/shared", ["192.168.56.212", "192.168.56.211"]).splitlines()[-1]
    options = "(rw,sync,root_squash,no_subtree_check)"
    assert line == f"/srv/shared 192.168.56.211{options} 192.168.56.212{options}"


def test_a_pool_of_one_exports_nothing():
    assert pool_nfs.exports("/srv/shared", []) == ""


@pytest.mark.parametrize("client", ["*", "", "10.0.0.0/8", "10.0.0.1(no_root_squash)"])
def test_only_single_hosts_are_served(client):
    with pytest.raises(ShareError, match="not a host's IPv4 address"):
        pool_nfs.exports("/srv/shared", [client])


@pytest.mark.parametrize("path", ["shared", "/a b", "/a *(rw)", "/a\n", "/", "//", "/etc/x", "/srv/../root", "/usr/"])
def test_unsafe_paths_are_refused(path):
    with pytest.raises(ShareError, match="pool_shared_directory"):
        pool_nfs.checked_path(path)


def test_spare_slashes_do_not_matter():
    assert pool_nfs.checked_path("//srv//shared/") == "/srv/shared"


def test_another_mount_on_the_same_place_is_refused():
    with pytest.raises(ShareError, match="already mounts /dev/sdb1"):
        pool_nfs.fstab_with("/dev/sdb1 /srv/shared/ ext4 defaults 0 2\n", MOUNT)


LINES = ["", "UUID=1 / ext4 defaults 0 1", "# a:/b /srv/shared nfs x-pool-daemons 0 0", "filer:/h\t/home nfs hard 0 0"]


@settings(derandomize=True, deadline=None)
@given(st.lists(st.sampled_from(LINES)))
def test_fstab_returns_to_what_it_was(lines):
    original = "".join(f"{line}\n" for line in lines)
    moved = pool_nfs.fstab_with(pool_nfs.fstab_with(original, ("10.0.0.1:/old", "/old")), MOUNT)
    assert pool_nfs.our_mount(moved) == MOUNT
    assert len(moved.splitlines()) == len(lines) + 1
    assert pool_nfs.fstab_with(moved, None) == original
