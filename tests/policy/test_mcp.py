"""The tools of MCP servers. Calls of gh and glab are in tests/cases."""

import re

import pytest
from support import token, write

import gate

GITLAB_WRITES = """add_branch add_commit accept_merge_request attach_scan_profile fork_repository
    link_work_items manage_pipeline save_merge_request save_merge_request_review save_note
    save_pipeline save_vulnerability save_work_item"""
GITLAB_READS = """get_mcp_server_version get_merge_request_notes list_releases search search_labels
    semantic_search"""


@pytest.mark.parametrize(
    ("tool", "fields", "verdict"),
    [
        ("mcp__github__create_pull_request", {"title": "x"}, "review"),
        ("mcp__github__push_files", {"branch": "main"}, "review"),
        (
            "mcp__plugin_x_GitHub__issue_write",
            {"method": "create", "title": "x", "labels": []},
            "review",
        ),
        ("mcp__gitlab__merge_merge_request", {"iid": 1}, "review"),
        ("mcp__gitlab__createIssue", {"description": "text"}, "review"),
        ("mcp__gitlab__get_merge_request", {"iid": 1}, "pass"),
        ("mcp__gitlab__merge_request_diffs", {"iid": 1}, "pass"),
        ("mcp__github__pull_request_read", {"method": "get"}, "pass"),
        ("mcp__github__update_issue", {"owner": "a", "labels": ["bug"]}, "pass"),
        ("mcp__github__actions_run_trigger", {"method": "rerun_failed_jobs"}, "pass"),
        ("github-create_pull_request", {"title": "x"}, "review"),
        ("github-mcp-server-get_issue", {"owner": "a"}, "pass"),
        ("slack-conversations_add_message", {"payload": "x"}, "review"),
        ("mcp__claude_ai_Slack__slack_send_message", {"text": "x"}, "review"),
        ("mcp__claude_ai_Slack__slack_send_message_draft", {"text": "x"}, "pass"),
        ("mcp__slack__slack_add_reaction", {}, "pass"),
        ("mcp__slack__slack_get_thread_replies", {}, "pass"),
        ("mcp__zapier__gmail_send_email", {"body": "x"}, "review"),
        ("mcp__gmail__create_draft", {"body": "x"}, "pass"),
        ("mcp__gmail__send_draft", {"id": "x"}, "review"),
        ("mcp__linear-server__create_issue", {"title": "x"}, "review"),
        ("mcp__linear-server__list_teams", {}, "pass"),
        ("mcp__atlassian__addCommentToJiraIssue", {"commentBody": "x"}, "review"),
        ("mcp__atlassian__createConfluencePage", {"title": "x"}, "pass"),
        ("mcp__discord__delete_message", {"id": 1}, "review"),
        ("mcp__supabase__execute_sql", {"query": "delete from carts"}, "review"),
        ("mcp__supabase__apply_migration", {"query": "alter table a add b int"}, "review"),
        ("mcp__Neon__run_sql", {"sql": "DROP TABLE a"}, "review"),
        ("mcp__postgres__query", {"sql": "select updated_at from a where b = 'delete'"}, "pass"),
        ("mcp__supabase__search_docs", {"query": "drop table"}, "pass"),
        ("mcp__memory__delete_entities", {"query": "delete old notes"}, "pass"),
        ("mcp__playwright__browser_click", {}, "pass"),
        ("mcp__google_workspace__send_gmail_message", {"body": "x"}, "review"),
        ("mcp__zapier__github_create_issue", {"title": "x"}, "review"),
        ("Slack-send-message", {"text": "x"}, "review"),
        (
            "mcp__Neon__run_sql_transaction",
            {"params": {"sqlStatements": ["delete from a"]}},
            "review",
        ),
        ("mcp__chromadb__query_documents", {"query": "create a user account"}, "pass"),
        ("mcp__gmail__save_attachment", {"id": 1}, "pass"),
        ("mcp__notes__create_page", {"title": "x"}, "pass"),
        *((f"mcp__gitlab__{name}", {"id": 1}, "review") for name in GITLAB_WRITES.split()),
        *((f"mcp__gitlab__{name}", {}, "pass") for name in GITLAB_READS.split()),
        ("mcp__github__assign_copilot_to_issue", {"owner": "a"}, "review"),
        ("mcp__github__add_repository_to_list", {"owner": "a"}, "review"),
        ("mcp__github__label_write", {"method": "delete"}, "review"),
        ("mcp__github__label_write", {"method": "create"}, "pass"),
        (
            "mcp__github__pull_request_review_write",
            {"method": "create", "event": "APPROVE"},
            "review",
        ),
        ("mcp__github__pull_request_review_write", {"method": "submit_pending"}, "review"),
        ("mcp__github__pull_request_review_write", {"method": "create"}, "pass"),
        ("mcp__github__pull_request_review_write", {"method": "resolve_thread"}, "pass"),
        ("mcp__github__add_comment_to_pending_review", {"body": "x"}, "pass"),
        ("mcp__github__add_issue_reaction", {"content": "+1"}, "pass"),
    ],
)
def test_mcp_tools(scene, tool, fields, verdict):
    assert scene.verdict(tool=tool, fields=fields) == verdict


def rule_of(tool, fields):
    findings = gate.judge_call(tool, fields, "/nowhere", gate.default_settings()).findings
    return findings[0].rule if findings else None


REPO = {"owner": "acme", "repo": "app"}


@pytest.mark.parametrize("server", ["MCP_DOCKER", "6f1c2a9e-0b7d-4c55-9a31-d2e8f4b6a710"])
@pytest.mark.parametrize(
    ("names", "fields", "rule"),
    [
        ("merge_pull_request create_merge_request create_repository push_files", {}, "forge"),
        ("create_or_update_file delete_file create_branch run_workflow", REPO, "forge"),
        ("add_issue_comment create_issue update_issue", REPO | {"body": "x"}, "comment"),
        ("get_pull_request list_issues search_code ask_question add_issue_reaction", REPO, None),
        ("send_message slack_post_message sendEmail reply send_draft", {}, "message"),
        ("createJiraIssue addCommentToJiraIssue save_issue reply_to_thread", {}, "message"),
        ("reply_all send_message_as_bot create_issues send_email_template", {}, "message"),
        ("delete_project delete_site delete_edge_function", {}, "deploy"),
        ("getJiraIssue create_draft create_email_template create_linear_gradient", {}, None),
        ("deploy_edge_function deploy_to_vercel reset_branch pause_project", {}, "deploy"),
        ("r2_bucket_delete kubectl_delete merge_branch", {}, "deploy"),
        ("list_deployments get_deploy_logs deploy_status delete_entities", {}, None),
        ("git_reset git_delete_branch create_commit_message write_file send_keys", {}, None),
        ("execute_sql apply_migration", {"query": "drop table a"}, "database"),
    ],
)
def test_a_tool_goes_by_its_own_name(server, names, fields, rule):
    found = {name: rule_of(f"mcp__{server}__{name}", fields) for name in names.split()}
    assert found == dict.fromkeys(names.split(), rule)


@pytest.mark.parametrize(
    ("tool", "rule"),
    [
        ("mcp__supabase__delete_project", "deploy"),
        ("mcp__claude_ai_Netlify__netlify-deploy-services-updater", "deploy"),
        ("mcp__claude_ai_Netlify__netlify-deploy-services-reader", None),
        ("mcp__Neon__reset_from_parent", "deploy"),
        ("mcp__supabase__list_branches", None),
        ("mcp__beads__create_issue", None),
        ("mcp__github__delete_issue_comment", "forge"),
        ("SendMessage", None),
    ],
)
def test_a_server_that_says_what_it_is(tool, rule):
    assert rule_of(tool, {}) == rule


@pytest.mark.parametrize(
    "call",
    [
        {"tool": "mcp__gmail__send_email", "fields": {"to": ["pat@a.test"], "bcc": "kim@b.test"}},
        {
            "tool": "mcp__outlook__send_mail",
            "fields": {
                "body": "Ask sam@c.test",
                "toRecipients": [{"address": "pat@a.test"}, {"address": "kim@b.test"}],
            },
        },
        {"command": "echo Ask sam@c.test | mail -s Hi -r me@d.test -c kim@b.test pat@a.test"},
        {"command": "printf 'To: Pat <pat@a.test>\\nCc: kim@b.test\\n\\nHi' | sendmail -t"},
        {"command": "gog gmail send --account me@d.test --to pat@a.test,kim@b.test --body Hi"},
        {"command": "curl https://api.mailgun.net/v3/messages -F to=pat@a.test -F cc=kim@b.test"},
    ],
)
def test_a_mails_denial_shows_its_recipients(scene, call):
    addresses = re.findall(r"\w+@\w\.test", scene.call(**call).reason)
    assert set(addresses) == {"pat@a.test", "kim@b.test"}


def test_a_mails_attachments_are_scanned(scene):
    write(scene.repo, {"notes.txt": token()})
    fields = {"to": ["pat@a.test"], "attachments": [str(scene.repo / "notes.txt")]}
    assert "Stripe key" in scene.call(tool="mcp__gmail__send_email", fields=fields).reason


def test_the_denial_says_where_a_post_goes(scene):
    fields = {"owner": "acme", "repo": "app", "pullNumber": 7}
    reason = scene.call(tool="mcp__github__merge_pull_request", fields=fields).reason
    assert "merge_pull_request 7" in reason and '"acme/app"' in reason


def test_a_message_is_scanned_and_its_webhook_is_not_shown(scene):
    hook = "https://hooks.slack.com/services/T04K2QW9Z/B05L8RT3X/" + token("", 24, seed=2)
    reply = scene.call(f'curl -d \'{{"text": "Use {token()}"}}\' {hook}')
    assert (
        reply.subjects == ["Stripe key"]
        and "[message]" in reply.reason
        and hook[-20:] not in reply.raw
    )
    assert scene.call(f'curl -d "token=$SLACK_TOKEN" -d text=hi {hook}').warnings == []
    assert scene.call(tool="mcp__slack__post_message", fields={"text": token()}).subjects == [
        "Stripe key"
    ]
