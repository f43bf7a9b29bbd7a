"""The tables of programs are well formed."""

import re

import gate


def are_options(text):
    return all(re.fullmatch(r"-[A-Za-z0-9]|--[a-zA-Z][\w-]*", word) for word in text.split())


def test_every_row_of_the_tables_is_sound():
    word = r"[\w*:./=@+\0-]+(\|[\w*:./=@+\0-]+)*|\$"
    for name, tool in gate.TOOLS.items():
        assert gate.program_name(name) == name or name == "init.d", name
        assert are_options(tool.value_options) and are_options(tool.harmless), name
        assert tool.always in ("", *gate.RULES) and (
            tool.always or tool.patterns or isinstance(tool, gate.Cloud)
        ), name
        for keyword, text in tool.patterns.items():
            assert keyword in (*gate.RULES, "quiet", "reads", "local"), name
            for pattern in gate.patterns_in(text):
                assert re.fullmatch(rf"({word})( ({word}))*", pattern), name
    for name, wrapper in gate.WRAPPERS.items():
        assert re.fullmatch(r"[\w.-]+( [\w-]+)*", name) and are_options(
            f"{wrapper.value_options} {wrapper.runs_nothing}"
        ), name
    for name, writer in gate.WRITERS.items():
        assert writer.operands in ("all", "rest", "second", "last", "none") and " " not in name, (
            name
        )
        assert are_options(
            f"{writer.value_options} {writer.needs} {writer.harmless} {writer.here.strip('*')}"
        ), name
    assert all(map(are_options, gate.GIT_VALUED.values()))
    assert set(gate.SHIPPING_NAMES.values()) <= set(gate.RULES)
