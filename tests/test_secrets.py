import random
import string

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro import secrets
from ro.secrets import MASK, is_secret_file, mask


def noise(length, alphabet=string.ascii_letters + string.digits * 2):
    """Token-shaped strings are made here, so that none is committed."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(kind="RSA PRIVATE KEY"):
    return [f"-----BEGIN {kind}-----", noise(64), noise(63) + "+", noise(6) + "==", f"-----END {kind}-----"]


TOKENS = [
    *(prefix + noise(40) for prefix in ("sk-", "sk-ant-api03-", "sk-proj-", "sk_live_", "ghp_", "ghs_", "github_pat_")),
    *(prefix + noise(36) for prefix in ("glpat-", "xoxb-1-", "AIza", "npm_", "hf_", "pypi-AgE", "whsec_", "ya29.")),
    "AKIA" + noise(16, string.ascii_uppercase + string.digits),
    f"SG.{noise(22)}.{noise(43)}",
    f"eyJ{noise(17)}.eyJ{noise(50)}.{noise(43)}",
]


@pytest.mark.parametrize(
    "place", ["{}", "use {} here", '"a\\n{}"', "k%3D{}&b", "\x1b[31m{}\x1b[0m", "İ密钥{}。", "+{}"]
)
def test_a_token_is_masked_wherever_it_stands(place):
    assert [mask(place.format(token)) for token in TOKENS] == [place.format(MASK)] * len(TOKENS)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ("DB_PASSWORD={}", "correcthorse"),
        ("export API_TOKEN={}\r\n", noise(24)),
        ("AWS_SECRET_ACCESS_KEY={}", f"/{noise(20)}/{noise(18)}"),
        ("aws_secret_access_key = {}", noise(40)),
        ("  password: {}\n", "hunter2"),
        ("  password: {}\n", "Tr0ub4dor!3"),
        ("**Password**: {}\n", "Tr0ub4dor&3"),
        ("/login?password={}&next=home", "Summer2024"),
        ("spring.datasource.password={}", "Summer2024"),
        ('password = "{}"', "opensesame"),
        ('api_key: str = "{}"', noise(12)),
        ("SECRET_KEY = '{}'", f"django-insecure-#{noise(9)}(!x$"),
        ('{{"client_secret": "{}"}}', noise(30)),
        ('{{\\"accessToken\\":\\"{}\\"}}', noise(30)),
        ("'password' => '{}',", "s3cr3t!!"),
        ('token := "{}"', noise(32, "0123456789abcdef")),
        ('os.environ["API_KEY"] = "{}"', noise(20)),
        ("<password>{}</password>", "Winter2020"),
        ("Server=db;Pwd={};Timeout=3", "Winter2020"),
        ("AccountKey={};Suffix=core", noise(86) + "=="),
        ("mysql --password {} db", "Winter2020"),
        ("GET /v1?access_token={}&page=2", noise(28)),
        ("//host/:_authToken={}", noise(36)),
        ("- The staging password is {} for now", "Winter2020"),
        ("- **Password:** `{}`", "Winter2020"),
        ("postgres://app:{}@db:5432/app", "p@ss-word"),
        ("redis://:{}@cache", "opensesame"),
        ("Authorization: Bearer {}", noise(30)),
        ('"Authorization": "Basic {}"', noise(22) + "=="),
        ("https://hooks.slack.com/services/{}", f"T{noise(8)}/B{noise(9)}/{noise(24)}"),
    ],
)
def test_a_value_is_masked_by_what_stands_before_it(place, secret):
    assert mask(place.format(secret)) == place.format(MASK)


@pytest.mark.parametrize(
    "code",
    [
        "token = read_token()",
        "password = password2",
        "password=new_password,",
        "self.secret = base64_secret",
        "api_key = settings.API_KEY_V2",
        "private_key: Ed25519PrivateKey",
        "token: OAuth2Token | None = None",
        "secretKey: Uint8Array;",
        "password: string",
        "password: hashedPassword",
        "if token == 'identifier':",
        'token = "identifier"',
        'NEW_PASSWORD = "new_password"',
        'api_key = "OPENAI_API_KEY"',
        'password = "${DB_PASSWORD}"',
        "API_KEY=your-key-here",
        "token: ${{ secrets.GITHUB_TOKEN }}",
        '"password": "Enter your password"',
        'cache_key = "user:1234:profile"',
        "max_token = 100000",
        'private_key = "/etc/ssl/server2.key"',
        "The password is hashed with argon2id; the token is base64-encoded.",
        "postgres://user:${PASSWORD}@db/app and http://localhost:8080/@scope",
        "task-runner-for-the-whole-project sk-learn-compatible-estimators",
        f"commit {noise(40, '0123456789abcdef')} integrity sha512-{noise(86)}==",
        'if "-----BEGIN PRIVATE KEY-----" in text:\n    return loadPrivateKeyFromText(text)',
        "\n".join(pem("CERTIFICATE")),
    ],
)
def test_ordinary_code_is_left_alone(code):
    assert mask(code) == code


@pytest.mark.parametrize("between", ["\n", "\r\n", "\n+", "\n-", "\\n", " ", '\\n" +\n  "', "\n# "])
def test_a_private_key_is_masked_in_any_wrapping(between):
    begin, *body, end = pem()
    assert mask(between.join([begin, *body, end])) == between.join([begin, MASK, MASK, MASK, end])


def test_a_private_key_that_is_cut_short_is_masked():
    assert mask("\n".join(pem()[:3])).split("\n")[1:] == [MASK, MASK]


def test_secrets_are_found_on_both_sides_of_a_piece():
    text = f"{TOKENS[0]}\n" * (2 * secrets.PIECE_CHARS // len(TOKENS[0]))
    assert set(mask(text).split()) == {MASK}


FRAGMENTS = [*TOKENS[:3], *pem(), "password", "token", "=", ": ", '"', "\n", " ", "://", "@", "İ", "\ud800", noise(12)]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=25).map("".join))
def test_lines_keep_their_numbers_and_a_token_never_survives(text):
    masked = mask(f"{text}\n{TOKENS[4]}\n{text}")
    assert masked.count("\n") == 2 * text.count("\n") + 2
    assert TOKENS[4] not in masked


def test_json_is_masked_at_every_depth():
    assert secrets.mask_within({"a": [1, {"b": TOKENS[0]}]}) == {"a": [1, {"b": MASK}]}


def test_files_of_secrets_are_known_by_name():
    held = """.env .env.staging api/.ENV.local prod.env id_rsa keys/id_ed25519_work .npmrc .netrc server.pem tls.KEY
        a.p12 a.pfx credentials.json cookies.txt .aws/credentials config/secrets.yml terraform.tfstate prod.tfvars
        service-account-1.json .kube/config .docker/config.json .git-credentials .codex/auth.json"""
    sent = """.env.example .env.sample id_rsa.pub secrets.py credentials.ts env.py src/environment.ts keys.md
        monkey.js package.json locales/en/auth.json config.json .envoy/main.go docs/secrets.md"""
    assert [path for path in held.split() if not is_secret_file(path)] == []
    assert [path for path in sent.split() if is_secret_file(path)] == []


@pytest.mark.parametrize("text", ["password: argon2id\n", "- Password: bcrypt\n", "The password is bcrypt12 hashed"])
def test_how_passwords_are_hashed_is_no_secret(text):
    assert mask(text) == text
