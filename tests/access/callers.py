"""The same requests in our protocol and in HTCondor's, past any command's own checks. A refusal is a PoolError."""

import hmac
import os
import ssl

from clients.cedar_client import ACT, FS, MANAGE_QUEUE, QUERY_HISTORY, QUERY_JOBS, QUERY_SLOTS, Client
from hosts import HEAD

from pool_daemons.classad import to_wire
from pool_daemons.errors import PoolError
from pool_daemons.schedd.job import SPELLINGS
from pool_daemons.transfer.records import END, FILE, record
from pool_daemons.wire.cedar.cipher import KeyExchange, derive
from pool_daemons.wire.cedar.expressions import spell
from pool_daemons.wire.cedar.token_proof import SEED
from pool_daemons.wire.cedar.values import Writer, blob
from pool_daemons.wire.claims import Claims, decode_part
from pool_daemons.wire.client import Connection
from pool_daemons.wire.framing import preamble

PORT = 9618
TOKEN = 2048
SPOOL_FILES, FETCH_FILES = 488, 489
NEW_CLUSTER, NEW_JOB, SET, COMMIT, GET, UNSET, SET_WHERE, DIGEST = (
    10002,
    10003,
    10006,
    10007,
    10011,
    10012,
    10021,
    10037,
)
REMOVE, RELEASE = 3, 2
HELD_JOB = {"Cmd": "/bin/true", "Iwd": "/tmp", "JobStatus": 5, "Requirements": True}
SPOOLING_JOB = HELD_JOB | {"HoldReasonCode": 16, "LeaveJobInQueue": True}


def file_stream(files):
    return b"".join(record(FILE, name, 0o644, len(data)) + data for name, data in files.items()) + record(END)


def tls_context(protocol, keys=None):
    context = ssl.SSLContext(protocol)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    if keys:
        context.load_cert_chain(keys / "host.pem", keys / "host.key")
    return context


class Line(Connection):
    def __init__(self, connection):
        self.socket, self.peer, self.logs, self.received = connection, "the daemon", "", bytearray()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def tell(self, kind, **fields):
        self.send({"type": kind, **fields})

    def request(self, kind, **fields):
        return self.ask({"type": kind, **fields})

    def next_of(self, kind):
        while (message := self.receive())["type"] != kind:
            pass
        return message


class Ours:
    """To the head by TLS, with a token or a host's keys. With neither, to the caller's own host if it has daemons."""

    def __init__(self, host, user, token=None, keys=None):
        self.host, self.user, self.token, self.keys = host, user, token, keys
        self.asker = {}  # the user whom a host says that it speaks for

    def dial(self, daemon="schedd"):
        if self.host.master and not (self.token or self.keys):
            return Line(self.host.socket(self.user, daemon))
        plain = self.host.socket(self.user)
        plain.connect((HEAD, PORT))
        plain.sendall(preamble(daemon if self.token is None else "gateway"))
        line = Line(tls_context(ssl.PROTOCOL_TLS_CLIENT, self.keys).wrap_socket(plain))
        try:
            if self.token is None:
                line.tell("Caller", **self.asker)
            else:
                line.request("Login", daemon=daemon, token=self.token)
        except PoolError:
            line.close()
            raise
        return line

    def request(self, daemon, kind, /, **fields):
        with self.dial(daemon) as line:
            return line.request(kind, **fields)

    def jobs(self, constraint="", history=False):
        return self._ads("schedd", {"type": "QueryHistory" if history else "QueryJobs", "constraint": constraint})

    def slots(self):
        return self._ads("collector", {"type": "QueryAds", "kinds": ["Machine"]})

    def submit(self, shared, own=None):
        with self.dial() as line:
            cluster = line.request("NewCluster")["cluster"]
            line.tell("AddJobs", cluster=cluster, jobs=[own or {}], shared=shared)
            line.request("CommitJobs")
        return cluster

    def edit(self, cluster, name, text):
        self._change("Edit", cluster, changes={name: text})

    def remove(self, cluster):
        self._change("Act", cluster, action="remove")

    def release(self, cluster):
        self._change("Act", cluster, action="release")

    def upload(self, cluster, name):
        with self.dial() as line:
            line.tell("UploadInputs", stream=1, cluster=cluster, procs=[0])
            line.tell("Chunk", stream=1, data=file_stream({b"0/" + name: b"uploaded"}))
            if trouble := line.next_of("Received")["trouble"]:
                raise PoolError(trouble["cause"])

    def begin_download(self, cluster):
        if trouble := self.request("schedd", "DownloadOutputs", stream=1, jobs=[(cluster, 0)]).get("trouble"):
            raise PoolError(trouble["cause"])

    def keep_asking(self, cluster):
        """Reads the job over one connection, each time that it is resumed."""
        with self.dial() as line:
            while True:
                yield list(line.stream({"type": "QueryJobs", "selection": {"ids": [(cluster, 0)]}}))

    def _ads(self, daemon, query):
        with self.dial(daemon) as line:
            return [ad for reply in line.stream(query) for ad in reply.get("ads", ())]

    def _change(self, kind, cluster, **fields):
        if not (acted := self.request("schedd", kind, selection={"ids": [(cluster, -1)]}, **fields))["changed"]:
            raise PoolError(f"nothing was changed: {acted}")


class Visit(Client):
    def __exit__(self, kind, *_):
        self.socket.close()
        if kind and issubclass(kind, ConnectionError):
            raise PoolError("the door hung up")

    def call(self, *values):
        if (result := (reply := self.ask(*values)).integer()) < 0:
            raise PoolError(f"refused: {reply.rest()}")
        return result

    def prove_token(self, token):
        signed, _, signature = token.rpartition(".")
        subject = Claims(signed).identity
        challenge = self.ask(0, len(subject), subject, signed, blob(os.urandom(256)))
        if challenge.integer():
            self.send(-1)
            return False
        *_, nonce = (read() for read in [challenge.integer, challenge.text] * 2 + [challenge.blob] * 2)
        key = derive(decode_part(signature), SEED + signed.encode(), b"master ka")
        self.send(
            0, len(subject), subject, blob(nonce), blob(hmac.digest(key, f"{subject}\0".encode() + nonce, "sha1"))
        )
        return True


class Theirs:
    """With a token it shows that. Otherwise it offers to prove its uid, unless it is `anonymous`."""

    def __init__(self, host, user, token=None, anonymous=False):
        self.host, self.user, self.token = host, user, token
        self.method = "TOKEN" if token else "" if anonymous else "FS"

    def dial(self, command):
        (connection := self.host.socket(self.user)).connect((HEAD, PORT))
        visit, exchange = Visit(PORT, connection), KeyExchange()
        opening = {"Command": command, "AuthMethods": self.method, "Encryption": "REQUIRED", "CryptoMethods": "AES"}
        terms = visit.ask(60010, opening | {"ECDHPublicKey": exchange.public}).ad()
        if terms.text("Authentication") == "YES":
            visit.ask(TOKEN if self.token else FS)
            is_proved = visit.prove_token(self.token) if self.token else self._prove_uid(visit)
            visit.receive() if is_proved else visit.ask(0)
        visit.packets.end_transcript(exchange.key_with(terms.text("ECDHPublicKey")))
        visit.writer = Writer(is_counted=True)
        if visit.receive().ad().text("ReturnCode") != "AUTHORIZED":
            connection.close()
            raise PoolError("DENIED")
        return visit

    def jobs(self, constraint="", history=False):
        with self.dial(QUERY_HISTORY if history else QUERY_JOBS) as visit:
            ads, last = visit.jobs(Requirements=(constraint or "true",), StreamResults=True)
        assert not last.integer("ErrorCode"), last.text("ErrorString")
        return [plain(ad) for ad in ads if "ClusterId" in ad]

    def slots(self):
        with self.dial(QUERY_SLOTS) as visit:
            reply = visit.ask({"Requirements": True})
        return [plain(reply.ad()) for _ in iter(reply.integer, 0)]

    def submit(self, shared, own=None, digest=""):
        with self.dial(MANAGE_QUEUE) as visit:
            cluster = visit.call(NEW_CLUSTER)
            visit.call(*((DIGEST, cluster, 5, "", digest) if digest else (NEW_JOB, cluster)))
            for proc, ad in ((-1, shared), (0, own or {})):
                for name, value in ad.items():
                    visit.call(SET, cluster, proc, spell(value), name)
            visit.call(COMMIT)
        return cluster

    def edit(self, cluster, name, text):
        """Each call that sets an attribute is tried, and one that gets through is enough."""
        calls = [(SET, cluster, 0, text, name), (SET, cluster, -1, text, name)]
        calls += [(SET_WHERE, f"ClusterId == {cluster}", text, name), (UNSET, cluster, 0, name)]
        with self.dial(MANAGE_QUEUE) as visit:
            if not any(visit.ask(*call).integer() >= 0 for call in calls):
                raise PoolError("every call was refused")
            visit.call(COMMIT)

    def remove(self, cluster):
        self._act(REMOVE, cluster)

    def release(self, cluster):
        self._act(RELEASE, cluster)

    def upload(self, cluster, name):
        with self.dial(SPOOL_FILES) as visit:
            opening = [("", 1), (cluster, 0), (0, {}), (1,), (os.fsdecode(name),), (300,), ({"Result": 2},)]
            for message in [*opening, (0o644,), (8,), (b"uploaded",), (0,), ({"Result": 0},)]:
                visit.send(*message)
            for _ in range(4):  # a go-ahead, its own wish for one, its report, and word that the file is safe
                visit.receive()

    def begin_download(self, cluster):
        with self.dial(FETCH_FILES) as visit:
            assert visit.ask("", f"ClusterId == {cluster}").integer() == 1

    def keep_asking(self, cluster):
        with self.dial(MANAGE_QUEUE) as visit:
            while True:
                visit.call(GET, cluster, 0, "Owner")
                yield True

    def _prove_uid(self, visit):
        self.host.run(self.user, "mkdir", "-m", "700", path := visit.receive().text())
        try:
            return visit.ask(0, "").integer() == 0
        finally:
            os.rmdir(path)

    def _act(self, action, cluster):
        with self.dial(ACT) as visit:
            if not visit.ask({"JobAction": action, "ActionIds": f"{cluster}.0"}).ad().integer("ActionResult"):
                raise PoolError("nothing was changed")
            visit.ask(1)


def plain(ad):
    return {SPELLINGS.get(key, key): to_wire(ad.value(key)) for key in ad._texts}
