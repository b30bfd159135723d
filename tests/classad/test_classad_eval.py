import subprocess
import sys

import pytest


def classad_eval(*arguments):
    script = "import sys; from pool_daemons.commands.classad_eval import main; sys.exit(main())"
    return subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True, check=False)


def test_arguments_act_in_order():
    done = classad_eval("a = 1; b = a", "b", "-b", "[a = 2.5]", "-quiet", "b", "{a}")
    assert done.stdout.splitlines() == ["[ a = 1; b = a ]", "1", "-1", "2.500000000000000E+00", "{ a }"]


@pytest.mark.parametrize("text", ["[a = 1; b = 2]", "a = 1; b = 2", "\ufeffa = 1\r\nb = 2\r\n", "a = 1\n\nb = 2\n"])
def test_files_in_each_form(tmp_path, text):
    path = tmp_path / "ad"
    path.write_bytes(text.encode())
    done = classad_eval("-quiet", "-my-file", path, "-target-file", path, "MY.a + TARGET.b")
    if "\n\n" in text:  # a blank line ends an ad in the long form
        assert (done.stdout, "only the first" in done.stderr) == ("undefined\n", True)
    else:
        assert done.stdout == "3\n"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [(["a = (1"], "column 5 is never closed"), (["-file", "absent.ad"], "cannot read absent.ad")],
)
def test_failures_name_their_cause(arguments, words):
    done = classad_eval(*arguments)
    assert done.returncode == 1
    assert words in done.stderr
