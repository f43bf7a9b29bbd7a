"""What is a credential. Every value is made up when the test runs."""

import base64
import json
import subprocess

import pytest
from support import PYTHON, ROOT, environment, token

import gate

HEX = "0123456789abcdef"


def jwt(**claims):
    parts = ({"alg": "HS256", "typ": "JWT"}, claims)
    encoded = [
        base64.urlsafe_b64encode(json.dumps(part, separators=(",", ":")).encode()) for part in parts
    ]
    return ".".join([*(part.decode().rstrip("=") for part in encoded), token("", 43)])


FOUND = {
    "API key": [
        token("sk-proj-", 120),
        token("gsk_", 52),
        token("xai-", 80),
        token("r8_", 37),
        token("pplx-", 48),
    ],
    "Supabase key": [token("sbp_", 40, alphabet=HEX), token("sb_secret_", 31)],
    "Supabase service key": [
        jwt(iss="supabase", ref="q" * size, role="service_role") for size in (19, 20, 21)
    ],
    "Vault token": [token("hvs.", 90)],
    "Azure key": [f"AccountName=shop;AccountKey={token('', 86)}==;EndpointSuffix=core.windows.net"],
    "chat webhook": [
        "https://discord.com/api/webhooks/118829301746552031/" + token("", 68),
        "https://hooks.slack.com/services/T04K2QW9Z/B05L8RT3X/" + token("", 24),
    ],
    "Telegram token": ["https://api.telegram.org/bot7182930465" + token(":AA", 33) + "/getMe"],
    "Discord token": [f"login('{token('MT', 24)}.{token('', 6)}.{token('', 38)}')"],
    "access token": [
        token("dckr_pat_", 8) + token("_", 18, seed=2),
        token("dapi", 32, alphabet=HEX),
        token("pscale_pw_", 43),
        token("rubygems_", 48, alphabet=HEX),
        token("shpss_", 32, alphabet=HEX),
    ],
    "Stripe key": [json.dumps(before + token()) for before in ("key:\t", "\x1b[1;32m", "a\n")],
    "secret value": [
        f"MAPS_API_KEY={token('', 32)}",
        f'client_secret: "{token("", 40, alphabet=HEX)}"',
        f'{{"apiKey": "{token("", 36)}"}}',
        f"os.environ['SHOP_TOKEN'] = '{token('', 48)}'",
        f"curl -H 'Authorization: Bearer {token('', 40)}'",
        *(
            spelling.replace("@", token("", 32))
            for spelling in (
                'DB_PASSWORD = "@"',
                'os.getenv("API_KEY", "@")',
                "config('SHOP_SECRET', default='@')",
                'process.env.API_KEY || "@"',
                "process.env['API_KEY'] ?? '@'",
                'os.environ.get("API_KEY") or "@"',
                'api_key: str = "@"',
                'api_key: Optional[str] = "@"',
                'const API_KEY: &str = "@";',
                'var apiKey string = "@"',
                'apiKey := "@"',
                'const apiKey =\n    "@";',
                "${API_TOKEN:-@}",
                "https://maps.test/v1?apikey=@&q=1",
                "BRAVE_SEARCH_API_KEY=@",
                "NEXT_AUTH_SECRET=@",
                "secret_key_base: @",
            )
        ),
        "aws_secret_access_key = " + token("/", 39),
        "AWS_SECRET_ACCESS_KEY=" + "/".join(token("", 9, seed) for seed in range(4)) + "Q",
    ],
    "password": [
        f'DB_PASSWORD = "{token("", 6)}#{token("", 7, 2)}!"',
        f"POSTGRES_PASSWORD={token('', 14)}",
    ],
    "Google key": [token("AQ.", 50), token("AIza", 35)],
    "GitLab token": [token("glagent-", 50)],
}
IGNORED = [
    jwt(iss="supabase", ref="shop", role="anon"),
    "SERVICE_KEY=" + jwt(iss="supabase-demo", role="service_role"),
    "SUPABASE_ANON_KEY=" + jwt(iss="supabase", role="anon"),
    "STRIPE_KEY=" + token("pk_live_", 40),
    "publicKey: " + token("", 44),
    "CACHE_KEY=" + token("", 64, alphabet=HEX),
    "integrity: sha512-" + token("", 86),
    "key: " + token("", 32),
    "token = getAccessTokenFromOAuth2ProviderSettings(user)",
    "persistKey: PERSIST_KEYS.repositoriesSection",
    "API_KEY=${SHOP_PRODUCTION_PAYMENTS_API_KEY}",
    "STORAGE_KEY = 'shop-settings-panel-state-v2-2024'",
    "SECRET_KEY = 'your-secret-key-4f8a2b9c7d1e6f3a5b8c'",
    token("MT", 62),
    "item" + token(),
    '{"password": "Contraseña", "newPassword": "Wachtwoord:"}',
    *("apikey: " + jwt(ref="q" * size, role="anon") for size in (19, 20, 21)),
    '["/etc/passwd", "foo/../../b4r"]',
    token("hf_img_", 32, alphabet=HEX) + ".jpg",
    token("sk-proj-", 32) + "...",
    f'API_KEY="{token("", 32)}…"',
    f"Authorization: Bearer {token('eyJ', 33)}...",
    "ALGOLIA_SEARCH_API_KEY=" + token("", 32, alphabet=HEX),
    "nextPageToken: " + token("", 32),
    "SSH_KEY=/home/dev2/keys3/deploy4productionserver",
    "password = request.form.get2('value')",
    'password: "SecurePass123!"',
    'DB_PASSWORD="${DATABASE_LOGIN_2}"',
    'password: "current-login-field"',
]


@pytest.mark.parametrize(
    ("kind", "text"), [(kind, text) for kind, texts in FOUND.items() for text in texts]
)
def test_found_once_and_masked(kind, text):
    ((found, value),) = gate.credentials_in(text)
    assert found == kind and value[-16:] not in gate.masked_line(text, 500)


@pytest.mark.parametrize("text", IGNORED)
def test_ignored(text):
    assert list(gate.credentials_in(text)) == []


@pytest.mark.parametrize(
    "piece", ["eyJhbGci.", "_KEY: ", "://a:", "PRIVATE KEY-----", "token=a.", "[1;"]
)
def test_a_long_repetition_is_searched_once(piece):
    """A search that took quadratic time would not end."""
    text = piece * 20_000 + "@ " + token()
    assert list(gate.credentials_in(text)) == [("Stripe key", token())]


def test_masking_ordinary_text_loads_no_regular_expressions(tmp_path):
    line = (
        '/home/dev/.claude/advisor-gate.json:3: "prod_hosts": ["prod-cluster-us-east-1.shop.test"]'
    )
    code = f"import sys; sys.path.append({str(ROOT)!r}); import gate; gate.masked_line({line!r}); "
    command = [PYTHON, "-IS", "-c", code + "print('re' in sys.modules)"]
    assert subprocess.check_output(command, env=environment(tmp_path)) == b"False\n"
