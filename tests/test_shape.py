"""The structure that keeps gate.py readable: one direction, sound tables, and a small public face."""

import ast
import re
import string

import pytest
from support import ROOT

import gate

SOURCE = (ROOT / "gate.py").read_text("utf-8")
TREE = ast.parse(SOURCE)
BANNERS = [(SOURCE.count("\n", 0, found.start()) + 1, found[1]) for found in re.finditer(r"# =+\n# ([\w ]+):", SOURCE)]


def section_of(statement):
    return sum(line < statement.lineno for line, _ in BANNERS)


def defined_by(statement):
    if isinstance(statement, (ast.FunctionDef, ast.ClassDef)):
        return {statement.name}
    return {node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def used_by(statement):
    nodes = list(ast.walk(statement))
    own = {node.arg for node in nodes if isinstance(node, ast.arg)}
    names = [node for node in nodes if isinstance(node, ast.Name)]
    return {node.id for node in names} - own - {node.id for node in names if isinstance(node.ctx, ast.Store)}


def test_a_section_uses_only_those_above_it():
    homes = {name: section_of(statement) for statement in TREE.body for name in defined_by(statement)}
    forward = {
        name for statement in TREE.body for name in used_by(statement) if homes.get(name, 0) > section_of(statement)
    }
    assert forward == set()


def test_the_header_lists_each_section_and_none_is_long():
    listed = re.findall(r"(?m)(?:^    |(?<=^.{54}))([A-Z]\w+(?: runs)?)  ", gate.__doc__)
    assert sorted(listed) == sorted(name for _, name in BANNERS)
    starts = [line for line, _ in BANNERS] + [SOURCE.count("\n")]
    assert max(end - start for start, end in zip(starts, starts[1:])) <= 600


@pytest.mark.parametrize("script", ["gate_stats.py", "install.py"])
def test_the_other_scripts_use_only_the_public_names(script):
    nodes = ast.walk(ast.parse((ROOT / script).read_text("utf-8")))
    used = {node.attr for node in nodes if isinstance(node, ast.Attribute) and getattr(node.value, "id", "") == "gate"}
    assert used and used <= set(gate.__all__) <= set(vars(gate))


@pytest.mark.parametrize("script", ["gate.py", "gate_stats.py", "install.py"])
def test_no_function_has_more_than_twelve_paths(script):
    """The linter counts statements. This also counts `and`, `or`, conditional expressions and comprehensions."""

    def paths(node):
        if isinstance(node, ast.BoolOp):
            return len(node.values) - 1
        if isinstance(node, ast.comprehension):
            return 1 + len(node.ifs)
        return isinstance(node, (ast.If, ast.IfExp, ast.For, ast.While, ast.ExceptHandler))

    tree = ast.parse((ROOT / script).read_text("utf-8"))
    functions = [node for node in ast.walk(tree) if isinstance(node, ast.FunctionDef)]
    assert [function.name for function in functions if 1 + sum(map(paths, ast.walk(function))) > 12] == []


def are_options(text):
    return all(re.fullmatch(r"-[A-Za-z0-9]|--[a-zA-Z][\w-]*", word) for word in text.split())


def test_every_row_of_the_tables_is_sound():
    word = r"[\w*:./=-]+(\|[\w*:./=-]+)*|\$"
    for name, tool in gate.TOOLS.items():
        assert gate.program_name(name) == name or name == "init.d", name
        assert are_options(tool.valued) and are_options(tool.harmless), name
        assert tool.always in ("", *gate.RULES) and (tool.always or tool.patterns), name
        for keyword, patterns in tool.patterns.items():
            assert keyword in (*gate.RULES, "quiet", "reads") and isinstance(patterns, tuple), name
            assert all(re.fullmatch(rf"({word})( ({word}))*", pattern) for pattern in patterns), name
    for name, wrapper in gate.WRAPPERS.items():
        assert re.fullmatch(r"[\w.-]+( [\w-]+)*", name) and are_options(f"{wrapper.valued} {wrapper.runs_nothing}"), (
            name
        )
    for name, writer in gate.WRITERS.items():
        assert writer.operands in ("all", "rest", "last", "none") and " " not in name, name
        assert are_options(f"{writer.valued} {writer.needs} {writer.harmless} {writer.here.strip('*')}"), name
    assert all(map(are_options, gate.GIT_VALUED.values()))
    assert set(gate.SHIPPING_NAMES.values()) <= set(gate.RULES)


def keys_in(node):
    if isinstance(node, ast.IfExp):
        return keys_in(node.body) + keys_in(node.orelse)
    return [node.value] if isinstance(node, ast.Constant) else []


def test_every_sentence_that_is_asked_for_exists_and_every_one_is_used():
    def fields(key):
        return {field for _, field, _, _ in string.Formatter().parse(gate.SENTENCES[key]) if field}

    for call in (node for node in ast.walk(TREE) if isinstance(node, ast.Call) and node.args):
        name = getattr(call.func, "id", getattr(call.func, "attr", ""))
        for key in keys_in(call.args[0]):
            if name in ("say", "report", "LimitError"):
                assert fields(key) <= {keyword.arg for keyword in call.keywords}, key
            elif name == "Fact" and key != "found":
                assert fields(key) <= {"about", "items", "commits", "files"}, key
            elif name == "finding":
                assert key in (*gate.RULES, "limit"), key
    assert {*gate.RULES, *gate.WARNINGS, *gate.NOTES, *gate.REVIEW_MODES} <= gate.SENTENCES.keys()
    assert [key for key in gate.SENTENCES if SOURCE.count(f'"{key}"') < 2] == []
