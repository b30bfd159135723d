import os

from pool_daemons.procd.mounts import RemoteMounts, unescape


def test_a_remote_file_system_is_recognised_through_links(tmp_path):
    for name in ("server", "server2", "local"):
        (tmp_path / name).mkdir()
    (tmp_path / "local/home").symlink_to("../server/home")
    (tmp_path / "absolute").symlink_to(tmp_path / "local")
    (tmp_path / "loop").symlink_to("loop")
    remote = RemoteMounts()
    remote.points = {os.fsencode(tmp_path.resolve() / "server")}
    paths = ["server", "server/x", "absolute/home/x", "local/../server/../local", "server2/x", "absolute/x", "loop/x"]
    assert [remote.crossed_by(os.fsencode(f"{tmp_path}/{path}")) for path in paths] == [True] * 4 + [False] * 3


def test_mount_points_may_hold_blanks():
    assert unescape(rb"/mnt/my\040disk") == "/mnt/my disk"
