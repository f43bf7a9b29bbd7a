"""What is a credential. Every value is made up when the test runs."""

import base64
import json

import pytest
from support import token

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
    "access token": [token("dckr_pat_", 8) + token("_", 18, seed=2)],
    "Stripe key": [json.dumps(before + token()) for before in ("key:\t", "\x1b[1;32m", "a\n")],
    "secret value": [
        f"MAPS_API_KEY={token('', 32)}",
        f'client_secret: "{token("", 40, alphabet=HEX)}"',
        f'{{"apiKey": "{token("", 36)}"}}',
        f"os.environ['SHOP_TOKEN'] = '{token('', 48)}'",
        f"curl -H 'Authorization: Bearer {token('', 40)}'",
    ],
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
