"""The program behind JavaMFlops. It is assembled here, since workers have a JVM and no compiler. In Java:

long start = System.nanoTime();
double x = 1, y = 0, factor = 0.999;
for (int left = ROUNDS; left > 0; left--) { x = x * factor + 1; y = y * factor + 1; }
System.out.println(System.nanoTime() - start);
System.out.println(x + y);
"""

import re
import struct

NAME = "Speed"
ROUNDS = 50_000_000
OPERATIONS_IN_A_ROUND = 4
CLASS_VERSION = 49  # the last that needs no stack maps
PUBLIC, STATIC, SUPER = 0x01, 0x08, 0x20

# The JVM specification's constant tags (4.4) and opcodes (6.5).
UTF8, INTEGER, DOUBLE, CLASS, FIELD, METHOD, NAME_AND_TYPE = 1, 3, 6, 7, 9, 10, 12
DCONST_0, DCONST_1, LDC_W, LDC2_W, ILOAD, LLOAD, DLOAD = 14, 15, 19, 20, 21, 22, 24
ISTORE, LSTORE, DSTORE, DADD, LSUB, DMUL, IINC, IFGT = 54, 55, 57, 99, 101, 107, 132, 157
RETURN, GETSTATIC, INVOKEVIRTUAL, INVOKESTATIC = 177, 178, 182, 184
START, LEFT, X, Y, FACTOR, LOCALS = 1, 3, 4, 6, 8, 10  # longs and doubles take two places


class Constants:
    """Each method adds an entry, and returns its index as the class file writes it."""

    def __init__(self) -> None:
        self.table = b""
        self.count = 1

    def add(self, tag: int, body: bytes) -> bytes:
        index = self.count
        self.table += bytes([tag]) + body
        self.count += 2 if tag == DOUBLE else 1
        return index.to_bytes(2)

    def text(self, text: str) -> bytes:
        return self.add(UTF8, len(text).to_bytes(2) + text.encode())

    def class_named(self, name: str) -> bytes:
        return self.add(CLASS, self.text(name))

    def member(self, tag: int, owner: str, name: str, descriptor: str) -> bytes:
        return self.add(tag, self.class_named(owner) + self.add(NAME_AND_TYPE, self.text(name) + self.text(descriptor)))


def main_method(constants: Constants) -> bytes:
    clock = [INVOKESTATIC, *constants.member(METHOD, "java/lang/System", "nanoTime", "()J")]
    out = [GETSTATIC, *constants.member(FIELD, "java/lang/System", "out", "Ljava/io/PrintStream;")]

    def print_line(descriptor: str) -> list[int]:
        return [INVOKEVIRTUAL, *constants.member(METHOD, "java/io/PrintStream", "println", descriptor)]

    code = [*clock, LSTORE, START, DCONST_1, DSTORE, X, DCONST_0, DSTORE, Y]
    code += [LDC2_W, *constants.add(DOUBLE, struct.pack(">d", 0.999)), DSTORE, FACTOR]
    code += [LDC_W, *constants.add(INTEGER, ROUNDS.to_bytes(4)), ISTORE, LEFT]
    loop = [step for chain in (X, Y) for step in (DLOAD, chain, DLOAD, FACTOR, DMUL, DCONST_1, DADD, DSTORE, chain)]
    loop += [IINC, LEFT, 0xFF, ILOAD, LEFT]
    code += [*loop, IFGT, *(-len(loop)).to_bytes(2, signed=True)]
    code += [*out, *clock, LLOAD, START, LSUB, *print_line("(J)V")]
    code += [*out, DLOAD, X, DLOAD, Y, DADD, *print_line("(D)V"), RETURN]
    body = struct.pack(">HHI", 5, LOCALS, len(code)) + bytes(code) + bytes(4)  # no handlers and no attributes
    signature = (PUBLIC | STATIC).to_bytes(2) + constants.text("main") + constants.text("([Ljava/lang/String;)V")
    return signature + (1).to_bytes(2) + constants.text("Code") + len(body).to_bytes(4) + body


def class_file() -> bytes:
    constants = Constants()
    names = (PUBLIC | SUPER).to_bytes(2) + constants.class_named(NAME) + constants.class_named("java/lang/Object")
    members = struct.pack(">HHH", 0, 0, 1) + main_method(constants) + bytes(2)  # no interfaces or fields
    return struct.pack(">IHHH", 0xCAFEBABE, 0, CLASS_VERSION, constants.count) + constants.table + names + members


def mflops(output: str) -> float | None:
    nanoseconds = re.search(r"(?m)^[1-9]\d*$", output)
    return round(ROUNDS * OPERATIONS_IN_A_ROUND * 1000 / int(nanoseconds[0]), 1) if nanoseconds else None
