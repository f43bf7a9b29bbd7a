"""The MCP tools of GitHub and GitLab. Calls of gh and glab are in tests/cases."""

import pytest

GITLAB_WRITES = """add_branch add_commit accept_merge_request attach_scan_profile fork_repository link_work_items
    manage_pipeline save_merge_request save_merge_request_review save_note save_pipeline save_vulnerability
    save_work_item"""
GITLAB_READS = "get_mcp_server_version get_merge_request_notes list_releases search search_labels semantic_search"


@pytest.mark.parametrize(
    ("tool", "fields", "verdict"),
    [
        ("mcp__github__create_pull_request", {"title": "x"}, "review"),
        ("mcp__github__push_files", {"branch": "main"}, "review"),
        ("mcp__plugin_x_GitHub__issue_write", {"method": "create", "title": "x", "labels": []}, "review"),
        ("mcp__gitlab__merge_merge_request", {"iid": 1}, "review"),
        ("mcp__gitlab__createIssue", {"description": "text"}, "review"),
        ("mcp__gitlab__get_merge_request", {"iid": 1}, "pass"),
        ("mcp__gitlab__merge_request_diffs", {"iid": 1}, "pass"),
        ("mcp__github__pull_request_read", {"method": "get"}, "pass"),
        ("mcp__github__update_issue", {"owner": "a", "labels": ["bug"]}, "pass"),
        ("mcp__github__actions_run_trigger", {"method": "rerun_failed_jobs"}, "pass"),
        ("mcp__notes__create_page", {"title": "x"}, "pass"),
        *((f"mcp__gitlab__{name}", {"id": 1}, "review") for name in GITLAB_WRITES.split()),
        *((f"mcp__gitlab__{name}", {}, "pass") for name in GITLAB_READS.split()),
        ("mcp__github__assign_copilot_to_issue", {"owner": "a"}, "review"),
        ("mcp__github__add_repository_to_list", {"owner": "a"}, "review"),
        ("mcp__github__label_write", {"method": "delete"}, "review"),
        ("mcp__github__label_write", {"method": "create"}, "pass"),
        ("mcp__github__pull_request_review_write", {"method": "create", "event": "APPROVE"}, "review"),
        ("mcp__github__pull_request_review_write", {"method": "submit_pending"}, "review"),
        ("mcp__github__pull_request_review_write", {"method": "create"}, "pass"),
        ("mcp__github__pull_request_review_write", {"method": "resolve_thread"}, "pass"),
        ("mcp__github__add_comment_to_pending_review", {"body": "x"}, "pass"),
        ("mcp__github__add_issue_reaction", {"content": "+1"}, "pass"),
    ],
)
def test_mcp_tools(scene, tool, fields, verdict):
    assert scene.verdict(tool=tool, fields=fields) == verdict


def test_the_denial_says_where_a_post_goes(scene):
    fields = {"owner": "acme", "repo": "app", "pullNumber": 7}
    reason = scene.call(tool="mcp__github__merge_pull_request", fields=fields).reason
    assert "merge_pull_request 7" in reason and '"acme/app"' in reason
