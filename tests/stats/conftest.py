import json

import pytest
from support import Transcript

import gate_stats


@pytest.fixture
def projects(home):
    return home / ".claude/projects"


@pytest.fixture
def log(projects):
    return Transcript(projects / "-home-dev-proj/a.jsonl")


@pytest.fixture
def stats(capsys):
    def run(*args):
        # As in a new process.
        for function in (gate_stats.config_in, gate_stats.copy_folders):
            function.cache_clear()
        assert gate_stats.main(list(map(str, args))) == 0
        run.output = capsys.readouterr()
        return json.loads(run.output.out) if "--json" in args else run.output.out

    return run


@pytest.fixture
def rows(stats):
    def read(*keys):
        found = [tuple(row[key] for key in keys) for row in stats("--list", "--json")]
        return found if keys[1:] else [values[0] for values in found]

    return read
