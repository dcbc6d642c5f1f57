"""Runs within gdb. Prints, as JSON, every variable of the program's frames and files, in the form that
expPrint gives it. What gdb cannot show is null."""

import json
import math
import sys

import gdb

sys.path.append("/usr/share/gcc/python")


def spell_real(number):
    return number if math.isfinite(number) else str(number)


def spell_array(value, kind):
    low, high = kind.range()
    if kind.target().strip_typedefs().unqualified().name in ("char", "character"):
        return value.string(length=high - low + 1).split("\0")[0]
    return [spell(value[index]) for index in range(low, high + 1)]


def spell_pointer(value, kind):
    if kind.target().strip_typedefs().unqualified().name == "char" and int(value):
        return value.string()
    if gdb.current_language() == "fortran":
        return spell(value.dereference())
    return hex(int(value))


def spell_struct(value, kind):
    name = kind.name or ""
    if name.startswith("std::__cxx11::basic_string<char,"):
        return value["_M_dataplus"]["_M_p"].string(length=int(value["_M_string_length"]))
    if name.startswith("std::vector<"):
        return [spell(element) for _, element in gdb.default_visualizer(value).children()]
    if name.startswith("std::array<"):
        return spell(value["_M_elems"])
    members = {}
    for field in kind.fields():
        if not hasattr(field, "bitpos") or field.artificial:
            continue
        if field.name:
            members[field.name] = spell(value[field])
        else:
            members.update(spell(value[field]))
    return members


def spell_known(value):
    kind = value.type.strip_typedefs()
    if kind.code in (gdb.TYPE_CODE_REF, gdb.TYPE_CODE_RVALUE_REF):
        return spell(value.referenced_value())
    if kind.code == gdb.TYPE_CODE_ARRAY:
        return spell_array(value, kind)
    if kind.code in (gdb.TYPE_CODE_STRUCT, gdb.TYPE_CODE_UNION):
        return spell_struct(value, kind)
    if value.is_optimized_out:
        return None
    if kind.code == gdb.TYPE_CODE_PTR:
        return spell_pointer(value, kind)
    if kind.code == gdb.TYPE_CODE_STRING:
        return str(value)[1:-1]
    if kind.code == gdb.TYPE_CODE_COMPLEX:
        return [float(part) for part in str(value).strip("()i").replace(" + ", ",").split(",")]
    if kind.code == gdb.TYPE_CODE_FLT:
        return spell_real(float(value))
    if kind.code == gdb.TYPE_CODE_ENUM:
        names = [field.name for field in kind.fields() if field.enumval == int(value)]
        return names[0].split("::")[-1] if names else int(value)
    return int(value) if int(value) < 2**63 else str(int(value))


def spell(value):
    try:
        return spell_known(value)
    except (gdb.error, UnicodeDecodeError, ValueError, OverflowError):
        return None


def read(symbol, frame):
    try:
        return spell(symbol.value(frame))
    except gdb.error:
        return None


def is_data(symbol):
    is_own = symbol.symtab and "values/" in symbol.symtab.filename
    # gdb 13 misreads an array with a negative stride. test_print.py has the true values.
    if symbol.name == "mesh::backwards":
        return False
    is_reserved = symbol.name.split("::")[-1].startswith("_") or "." in symbol.name
    return is_own and not is_reserved and (symbol.is_variable or symbol.is_argument)


def read_frame(frame):
    found = {}
    block = frame.block()
    while True:
        for symbol in block:
            if is_data(symbol) and symbol.name not in found:
                found[symbol.name] = read(symbol, frame)
        if block.function:
            return found
        block = block.superblock


def own_frames():
    frame = gdb.newest_frame()
    while frame:
        is_own = frame.function() and "values/" in frame.function().symtab.filename
        if is_own and frame.name() != "getchar":
            frame.select()
            yield frame
        frame = frame.older()


def read_thread():
    frames, variables = [], {}
    for frame in own_frames():
        frames.append(read_frame(frame))
        for block in (frame.block().static_block, frame.block().global_block):
            for symbol in filter(is_data, block):
                variables[symbol.name.removesuffix("[abi:cxx11]")] = read(symbol, frame)
    return {"frames": frames, "globals": variables}


def set_registers(values):
    gdb.newest_frame().select()
    for name, value in values.items():
        gdb.execute(f"set ${name} = {value}")


def keep_equal(first, second):
    if isinstance(first, dict) and isinstance(second, dict):
        return {name: keep_equal(value, second[name]) for name, value in first.items()}
    if isinstance(first, list) and isinstance(second, list) and len(first) == len(second):
        return [keep_equal(*pair) for pair in zip(first, second)]
    return first if first == second else None


def read_thread_without_junk():
    """clang describes a caller's variables as in registers that the callee is free to overwrite, and
    gdb shows what is in them. What changes along with those registers is no value of the program's.
    """
    seen = read_thread()
    function = gdb.newest_frame().function()
    if (
        not function
        or "park_in_call" not in function.name
        or "clang" not in function.symtab.producer
    ):
        return seen
    scratch = ["rax", "rcx", "rdx", "rsi", "rdi", "r8", "r9", "r10", "r11"]
    saved = {name: int(gdb.newest_frame().read_register(name)) for name in scratch}
    set_registers({name: ~value for name, value in saved.items()})
    again = read_thread()
    set_registers(saved)
    return keep_equal(seen, again)


def read_all():
    from libstdcxx.v6 import register_libstdcxx_printers

    if not gdb.pretty_printers and not any(file.pretty_printers for file in gdb.objfiles()):
        register_libstdcxx_printers(None)
    threads = {}
    for thread in gdb.selected_inferior().threads():
        thread.switch()
        threads[thread.ptid[1]] = read_thread_without_junk()
    return threads


print("VALUES", json.dumps(read_all()))
