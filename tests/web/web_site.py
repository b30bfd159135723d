"""`poolctl web`, run as a user runs it."""

import html
import re
import subprocess
import urllib.error
import urllib.request

from pools import BIN, until

DIRECT = urllib.request.build_opener(urllib.request.ProxyHandler({}))


def text_of(page):
    return " ".join(html.unescape(re.sub(r"<[^>]*>", " ", page)).split())


class Site:
    def __init__(self, pool, *options):
        command = [BIN / "poolctl", "web", "--port", "0", *options]
        self.process = subprocess.Popen(
            command, env=pool.env, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True
        )
        self.url = re.search(r"http://\S+", self.process.stdout.readline())[0]

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.stop()

    def stop(self):
        if self.process.returncode is None:
            self.process.terminate()
            said = self.process.communicate(timeout=30)[0]
            assert (self.process.returncode, said) == (0, ""), said

    def get(self, path="", method="GET", **headers):
        """The status, the body and the headers."""
        try:
            response = DIRECT.open(urllib.request.Request(self.url + path, headers=headers, method=method), timeout=60)
        except urllib.error.HTTPError as error:
            response = error
        with response:
            return response.status, response.read().decode(), response.headers

    def text(self, path=""):
        return text_of(self.get(path)[1])

    def showing(self, path, words):
        """Wait for a page to say this, and return its HTML."""
        try:
            return until(lambda: words in text_of(page := self.get(path)[1]) and page)
        except AssertionError:
            raise AssertionError(f"{words!r} is not in {self.text(path)!r}") from None

    def follow(self, page, words):
        """The path that the link with these words leads to."""
        links = re.findall(r'(?s)<a [^>]*href="([^"]*)"[^>]*>(.*?)</a>', page)
        return next(html.unescape(path) for path, label in links if text_of(label) == words)
