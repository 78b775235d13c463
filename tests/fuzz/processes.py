"""Seeds for the readers of a target's memory: small processes, laid out as runtimes.c expects."""

import re
import struct

from support import TESTS

STACK, CODE, REGISTERS, ROOT = 0x40000, 0x10000, 256, 512
BP, IP = REGISTERS + 6 * 8, REGISTERS + 8 * 8


class Memory:
    def __init__(self):
        self.content = bytearray(1024)

    def put(self, address, fields):
        for offset, value in fields.items():
            data = value if isinstance(value, bytes) else struct.pack("<Q", value)
            at = (address + offset) % 0x10000
            self.content.extend(bytes(max(0, at + len(data) - len(self.content))))
            self.content[at:at + len(data)] = data

    def new(self, fields, size=0):
        address = CODE + (len(self.content) + 63) // 64 * 64
        self.put(address, {size: b""} | fields)
        return address


def python(minor):
    memory = Memory()
    data = 40 if minor >= 12 else 48
    name = memory.new({16: 4, 32: 0x64, data: b"work"})
    file = memory.new({16: 2, 32: 0x28, 56 if minor >= 12 else 72: "中文".encode("utf-16le")})
    table = memory.new({16: 6, 32: b"\xe9\x43\x01\xd8\x00\x02"})
    if minor <= 10:
        code = memory.new({40: 7, 48: table, 104: file, 112: name, 120: table})
        frame = memory.new({24: memory.new({32: code}, 112), 32: code, 96: 2, 104: 4})
        state = memory.new({24: frame, 176: memory.new({48: 1}, 64)})
    else:
        code = memory.new({112: file, 128: name, 136: table}, 200)
        if minor == 11:
            frame = memory.new({32: code, 56: code + 186, 68: b"\1"})
            top = memory.new({8: frame, 16: memory.new({}, 32)})
        else:
            frame = memory.new({0: code, 8: memory.new({70: b"\3"}), 56: code + 194}, 80)
            top = memory.new({0: frame}) if minor == 12 else frame
        state = memory.new({56: top, 144: 1, 160: 1})
    interpreter = memory.new({8: state, 16: state, 72: state})
    memory.put(0, {IP: CODE + 8, ROOT + 32: interpreter, ROOT + 40: interpreter})
    return memory.content


def hotspot():
    header = (TESTS.parent / "src/runtimes/hotspot.h").read_text()
    names = re.findall(r"^    ([A-Z_]+),$", header, re.MULTILINE)
    memory = Memory()

    def fields(**values):
        return {8 * names.index(name): value for name, value in values.items()}

    def symbol(text):
        return memory.new(fields(SYMBOL_LENGTH=len(text), SYMBOL_BODY=text))

    class_name = symbol(b"a/B\xed\xa0\xbd\xed\xb8\x80+0x1")
    holder = memory.new(fields(CLASS_NAME=class_name, CLASS_SOURCE_INDEX=1))
    pool = memory.new(fields(POOL_HOLDER=holder) | {264: symbol(b"run")}, 384)
    part = memory.new(fields(METHOD_POOL=pool, METHOD_NAME_INDEX=1, METHOD_CODE_SIZE=4,
                             METHOD_FLAGS=1) | {260: b"\x09\xff\x03\x05\0"})
    method = memory.new(fields(METHOD_CONSTANT_PART=part))
    texts = [memory.new({0: text}) for text in (b"nmethod\0", b"Interpreter\0")]
    scopes = memory.new({0: b"\0\0\1\2\1\1\3"})
    low = memory.new({}, 2048)
    for blob, text in zip((low + 16, low + 1040), texts):
        memory.put(blob, fields(
            BLOB_NAME=text, BLOB_SIZE=1000, BLOB_FRAME_SIZE=2, BLOB_CODE_BEGIN=blob + 800,
            NMETHOD_METHOD=method, NMETHOD_PCS_OFFSET=400, NMETHOD_DEPENDENCIES_OFFSET=656,
            NMETHOD_SCOPES_OFFSET=656, NMETHOD_IMMUTABLE_DATA=blob, NMETHOD_SCOPES_BEGIN=scopes,
            NMETHOD_METADATA_OFFSET=700, BLOB_MUTABLE_DATA=blob + 700) | {700: method})
        memory.put(blob + 400, fields(PC_OFFSET=64, PC_SCOPE=4))
    heap = memory.new(fields(HEAP_SEGMENT_SHIFT=10), 192)
    memory.put(heap + 8 * names.index("HEAP_MEMORY"), fields(SPACE_LOW=low, SPACE_HIGH=low + 2048))
    # The high end of the heap and the low end of its map share a word here.
    memory.put(heap + 8 * names.index("HEAP_SEGMENT_MAP"), fields(SPACE_LOW=low + 2048))
    memory.put(low + 2048, {0: bytes(8)})
    heaps = memory.new(fields(ARRAY_LENGTH=1, ARRAY_DATA=memory.new({0: heap})))
    memory.put(ROOT, fields(CODE_HEAPS=heaps, CALL_STUB_RETURN=low + 1900))
    memory.put(0, {IP: low + 820, 0: STACK + 96, 8: low + 1850, 32: part + 257, 72: method,
                   96: STACK + 200, 104: low + 1900})
    return memory.content


def v8(has_streams):
    memory = Memory()
    maps = {}

    def new(kind, fields, size=0):
        maps.setdefault(kind, memory.new({0: 1, 12: struct.pack("<H", kind)}) + 1)
        return memory.new({0: maps[kind]} | fields, size) + 1

    def text(content):
        return new(8, {8: len(content) << 32, 16: content})

    def array(content):
        return new(140, {8: len(content) << 32, 16: content})

    sliced = new(11, {8: 4 << 32, 16: text(b"xc\nd\n"), 24: 1 << 32})
    source = new(9, {8: 8 << 32, 16: text(b"a\nb\n"), 24: sliced})
    script = new(133, {8: source, 16: text(b"file:///a.js")}, 72)
    bytecode = new(130, {8: 4 << 32, 24: array(b"\0\x08\2\x0c"), 56: b"\x10\0\0\x10"})
    shared = new(131, {8: bytecode, 16: new(132, {32: text(b"f")}, 64), 32: script})
    data = new(141, {16: new(141, {16: shared}), 24: shared, 32: array(struct.pack("<QQ", 4, 0))})
    returns = []
    for kind, content, table in (12, data, b"\0\x88\x80\x80\x80\x10"), (10, bytecode, b"\2\4\4"):
        code = new(128, {16: content, 24: array(table), 40: 32, 48: kind}, 96)
        returns.append((new(129, {8: code}, 96) if has_streams else code) + 70)
    memory.put(0, {IP: returns[0], BP: STACK + 16, 16: STACK + 80, 24: returns[1]})
    for fp, caller in (80, CODE + 16), (144, 0):
        memory.put(fp, {-40: 56 << 32, -32: bytecode, -16: new(142, {24: shared}), -8: 1,
                        0: STACK + fp + 64, 8: caller})
    return memory.content


def processes():
    images = [*map(python, (9, 10, 11, 12, 14)), hotspot(), hotspot(), v8(True), v8(False)]
    return [bytes([choice]) + image for choice, image in enumerate(images)]
