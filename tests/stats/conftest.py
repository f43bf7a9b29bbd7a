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
