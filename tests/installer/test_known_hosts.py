import shutil

import pytest

from pool_daemons.installer import known_hosts

OLD = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIGrjFhhXuCLYS3mTvNLRST1MJBsBFg/t4QA+zqYVQsuf"
NEW = "ssh-ed25519 AAAAC3NzaC1lZDI1NTE5AAAAIEdC3sI66w+NWI9eW5CAllfuM3HUi5ZcamwzsWZ555CG"


@pytest.mark.skipif(not shutil.which("ssh"), reason="needs OpenSSH's client")
def test_only_the_renewed_hosts_keys_are_replaced(tmp_path):
    known = tmp_path / "known_hosts"
    known.write_text(f"wn1.example {OLD}\n[wn3.example]:2222 {OLD}\n")
    options = ["-F", "none", "-o", f"UserKnownHostsFile={known}"]
    assert not known_hosts.replace_keys([*options, "wn4.example"], [NEW])
    assert known_hosts.replace_keys([*options, "-p", "2222", "wn3.example"], [NEW])
    assert known.read_text() == f"wn1.example {OLD}\n[wn3.example]:2222 {NEW}\n"
