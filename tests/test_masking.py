import json
import random
import string
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from ro.masking import Masker, credentials, is_secret_file, scan
from tests.benchmarks import masking_cases

MASK = "[masked]"
mask = Masker().mask  # the detector alone, without the key or the known values


def noise(length, alphabet=string.ascii_letters + string.digits * 2):
    """Token-shaped strings are made here, so that none is committed."""
    return "".join(random.Random(length).choices(alphabet, k=length))


def pem(kind="RSA PRIVATE KEY"):
    return [
        f"-----BEGIN {kind}-----",
        noise(64),
        noise(63) + "+",
        noise(6) + "==",
        f"-----END {kind}-----",
    ]


TOKENS = [
    *(
        prefix + noise(40)
        for prefix in (
            "sk-",
            "sk-ant-api03-",
            "sk-proj-",
            "sk_live_",
            "ghp_",
            "ghs_",
            "github_pat_",
        )
    ),
    *(
        prefix + noise(36)
        for prefix in ("glpat-", "xoxb-1-", "AIza", "npm_", "hf_", "pypi-AgE", "whsec_", "ya29.")
    ),
    "AKIA" + noise(16, string.ascii_uppercase + string.digits),
    f"SG.{noise(22)}.{noise(43)}",
    f"eyJ{noise(17)}.eyJ{noise(50)}.{noise(43)}",
]


@pytest.mark.parametrize(
    "place", ["{}", "use {} here", '"a\\n{}"', "k%3D{}&b", "\x1b[31m{}\x1b[0m", "İ密钥{}。", "+{}"]
)
def test_a_token_is_masked_wherever_it_stands(place):
    assert [mask(place.format(token)) for token in TOKENS] == [place.format(MASK)] * len(TOKENS)


@pytest.mark.parametrize("name", ["backup-{}.txt", "out/dump_{}/a.py"])
def test_a_token_is_masked_as_a_part_of_a_files_name(name):
    assert [mask(name.format(token)) for token in TOKENS] == [name.format(MASK)] * len(TOKENS)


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
        ("POSTGRES_PASSWORD: {}", "Dragon99!"),
        ('password = "{}"', "$uperS3cret!"),
        ('PASSWORD_PROD = "{}"', "S3cr3tPw1"),
        ('PASSWORD_ALICE = "{}"', "S3cr3tPw1"),
        ('os.getenv("DB_PASSWORD", "{}")', "opensesame"),
        ("define('DB_PASSWORD', '{}');", "S3cr3tPw3"),
        ("- name: DB_PASS\n  value: {}", "S3cr3tPw4"),
        ("+- name: DB_PASSWORD\r\n+  value: {}\r\n", "S3cr3tPw4"),
        ('<add key="MailPassword" value="{}" />', "S3cr3tPw4"),
        ("auth: {{ user: 'me', pass: '{}' }}", "S3cr3tPw5"),
        ('STRIPE_KEY = "{}"', noise(32)),
        ("SECRET_KEY = '{}'", f"%{noise(30)}!x"),
        ("\ufeffDB_PASSWORD={}\r\n", "g3he;m(Käse7Z"),
        (".env:3:DB_PASSWORD={}\n", "a7B(c&9x,Q"),
        ("  token: {},\n", noise(24)),
        ('passphrase = "{}"', "my dog has fleas"),
        ("curl -u admin:{} https://example.com", "Winter2020"),
        ('sql.Open("mysql", "app:{}@tcp(db)/shop")', "Winter2020"),
        ("postgres://app:{}@db/app", "%40Winter2020"),
        ('if ("{}".equals(password)) {{', "Winter2020"),
        ("sqlcmd -S db -U sa -P {}", "Winter2020"),
        ("password {}\n", "Winter2020"),
        ("| Password | {} |", "Winter2020"),
        ('{{"auths": {{"example.com": {{"auth": "{}"}}}}}}', noise(28)),
        ("Your API key is: {}", noise(30)),
        ("Authorization: Bearer {}", noise(30)),
        ('"Authorization": "Basic {}"', noise(22) + "=="),
        ("https://hooks.slack.com/services/{}", f"T{noise(8)}/B{noise(9)}/{noise(24)}"),
    ],
)
def test_a_value_is_masked_by_what_stands_before_it(place, secret):
    assert mask(place.format(secret)) == place.format(MASK)


@pytest.mark.parametrize(
    ("place", "secret"),
    [
        ('bot = Unheard("{}")', noise(32)),
        ('acme.init("{}")', noise(32, "0123456789abcdef")),
        ('open_mailbox("ann", "{}")', "Winter2020!"),
        ('ldap.bind(user, "{}")', "tiger42"),
        ('server.login("ann", "{}")', "hunter"),
        ("CREATE USER shop IDENTIFIED BY '{}';", "wordpress"),
        ('def db_password():\n    return "{}"', "kettlelamp"),
        ("btoa('admin:{}')", "Winter2020"),
        ('tokens = {{\n  "ann": "{}",', noise(24)),
        ("rabbitmqctl add_user shop {}", "tiger42"),
        ("ldapsearch -D cn=admin -w {} -b dc=shop", "kettle-lamp-tiger"),
        ("name,password,role\nann,{},editor\n", "Winter2020"),
        ("db_password:\n  {}\n", "Winter2020"),
        ("Log in as admin with {} today.", "Winter2020"),
        ("https://{}@errors.example.com/45", noise(32, "0123456789abcdef")),
    ],
)
def test_a_value_is_masked_by_its_shape_and_the_words_near_it(place, secret):
    assert mask(place.format(secret)) == place.format(MASK)


@pytest.mark.parametrize(
    "code",
    [
        "token = read_token()",
        "def test_github_pat_is_refused_after_30_days():",
        "messages-sk-SK-2024-with-new-plurals.json",
        "password = password2",
        "password=new_password,",
        "self.secret = base64_secret",
        "api_key = settings.API_KEY_V2",
        "private_key: Ed25519PrivateKey",
        "token: OAuth2Token | None = None",
        "secretKey: Uint8Array;",
        "password: string",
        "'password' => 'required|min:12',",
        "'password' => 'required|confirmed|min:12',",
        "'password' => 'nullable',",
        "'password' => ['required', 'min:12'],",
        "if not user.password: continue",
        "if not user.password: return",
        "protected $hidden = ['password', 'remember_token'];",
        'names = ("PGPASSWORD", "PGAPPNAME")',
        'digest = hash_password(password, "sha256")',
        'password = getpass("Password: ")',
        'log(f"password={password!r}")',
        "PASSWORD_HASH_ITERATIONS = 350_000",
        'PASSWORD_FILE = "db-main1.txt"',
        '"password": "Contraseña"',
        "then pass `strict=True` to it",
        'case "${DB_PASSWORD:+has-one}" in',
        'connect(uri.user, uri.password, nil, "us-east-1")',
        "Pass the :class:`~jinja2.Environment` as the first argument",
        " * the requirepass directive in the file",
        "pass = proxy_uri&.password",
        "var password: String? = null",
        "mysql -u root -p$MYSQL_ROOT_PASSWORD shop",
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
        "--- PASS: TestSignIn2FA (0.12s)",
        "app/auth/password.py:120:def check(x):",
        '{"input_tokens": 1234567, "token_count": 1234567}',
        f"{noise(40, '0123456789abcdef')} Rotate the token, as in {noise(41, '0123456789abcdef')}",
        'reset_password(user, "550e8400-e29b-41d4-a716-446655440000")',
        f'"unique_key": "{noise(40, "0123456789abcdef")}"',
        '"generate-password": "^1.7.1",',
        'password_changed_at = "2026-03-02T10:15:07Z"',
        '"hidePassword": "Masquer", "shop_api_key": "Laden-API-Schlüssel"',
        '<label for="api-key">Region</label>',
        "`S3_SECRET_KEY`, `S3_ENDPOINT`",
        "password: read(),\ndatabase: env.DB || 'bookshop',",
        "journalctl -u nginx -p warning --since today",
        "| password | varchar(255) | not null |",
        'echo "$REGISTRY_PASSWORD" | docker login --password-stdin',
        'echo "finished" | grep password',
        "if (typeof this.password === 'function') {",
        "Arrays.fill(password, '\\u0000');",
        'Algorithm<Password> WRAP = lookup("PBES2-HS256+A128KW");',
        'roles = ("admin", "editor")',
        "docker run -u app -p 127.0.0.1:8080:80 shop",
        'client.get("550e8400-e29b-41d4-a716-446655440000")',
        'user = User("550e8400-e29b-41d4-a716-446655440000")',
        f'repo.checkout("{noise(40, "0123456789abcdef")}")',
        f'Commit("{noise(40, "0123456789abcdef")}")',
        f'icon = base64.b64decode("{noise(60)}")',
        f'TABLE = [\n    "{noise(60)}",\n    "{noise(61)}",\n]',
        f'"node_modules/jsonwebtoken": {{\n  "integrity": "sha512-{noise(86)}==",',
        f'name = "secrecy"\nversion = "0.8.0"\nchecksum = "{noise(64, "0123456789abcdef")}"',
        f"golang.org/x/oauth2 v0.36.0/go.mod h1:{noise(43)}=",
        f'client_id = "{noise(24)}"',
        'connect(password=password, database="Shop2024")',
        'ssh.connect("10.0.0.5", 22, "deploy", password)',
        'now.strftime("%Y-%m-%dT%H:%M:%SZ")',
        "jwtSecret = argv.jwtSecret ?? fallback",
        "case methodPassword:\n\tfallthrough\n",
        'if has("ACMEVOICE_API_KEY"):\n    return "acmevoice"',
        "git clone https://contoso-engineering-team@dev.example.com/shop",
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


def test_masking_are_found_on_both_sides_of_a_piece():
    text = f"{TOKENS[0]}\n" * (2 * scan.PIECE_CHARS // len(TOKENS[0]))
    assert set(mask(text).split()) == {MASK}


def test_a_name_finds_its_value_across_a_piece(monkeypatch):
    monkeypatch.setattr(scan, "PIECE_CHARS", 1)
    assert (
        mask("- name: DB_PASSWORD\n  value: Winter2020\n")
        == f"- name: DB_PASSWORD\n  value: {MASK}\n"
    )


def test_a_secret_is_masked_in_a_long_text_as_in_a_short_one():
    filler = "x = 1\n" * 400
    for case in masking_cases.cases("tuning", 1):
        assert mask(filler + case.text + filler) == filler + mask(case.text) + filler


@pytest.mark.parametrize(
    "unit", ["password,token\n", "password=", 'login("Tiger42!x",', "user -p Tiger42\n", '"a1']
)
def test_the_time_is_linear_in_a_hostile_text(unit):
    def seconds(repeats):
        start = time.process_time()
        mask(unit * repeats)
        return time.process_time() - start

    short = min(seconds(200) for _ in range(3))
    assert min(seconds(3200) for _ in range(2)) < 4 * 16 * short


def test_crowded_names_each_keep_their_value():
    line = "&".join(f"{name}_password={{0}}" for name in ("db", "mail", "ldap", "cache"))
    assert mask("?" + line.format("Winter2020")) == "?" + line.format(MASK)


@pytest.mark.slow
def test_generated_secrets_are_masked_whole_and_nothing_else_is():
    cases = masking_cases.cases("tuning", 20)
    missed = [case.text for case in cases if mask(case.text) != case.before + MASK + case.after]
    assert len(missed) <= len(cases) / 200, missed


def test_masking_a_mixture_of_forms_twice_changes_nothing():
    rng = random.Random(0)
    cases = masking_cases.cases("tuning", 3)
    for _ in range(300):
        text = "".join(
            case.text.rstrip() + rng.choice(["", " ", ", ", "\n"]) for case in rng.sample(cases, 4)
        )
        masked = mask(text)
        assert mask(masked) == masked
        assert masked.count("\n") == text.count("\n")


FRAGMENTS = [
    *(*TOKENS[:3], *pem(), noise(12), "Winter2020", MASK),
    *(
        "password",
        "token",
        "value",
        "=",
        ": ",
        '"',
        "'",
        ",",
        "(",
        ">",
        "</",
        "\\",
        "\n",
        "\r",
        " ",
        "://",
        "@",
    ),
    *("İ", "\ud800"),
]


@given(st.lists(st.sampled_from(FRAGMENTS) | st.text(max_size=4), max_size=25).map("".join))
def test_lines_keep_their_numbers_and_a_token_never_survives(text):
    masked = mask(f"{text}\n{TOKENS[4]}\n{text}")
    assert masked.count("\n") == 2 * text.count("\n") + 2
    assert masked.count("\r") == 2 * text.count("\r")
    assert TOKENS[4] not in masked
    assert mask(masked) == masked


def test_files_of_secrets_are_known_by_name():
    held = """.env .env.staging api/.ENV.local prod.env id_rsa keys/id_ed25519_work .npmrc .netrc
        server.pem tls.KEY a.p12 a.pfx credentials.json cookies.txt .aws/credentials
        config/secrets.yml terraform.tfstate prod.tfvars service-account-1.json .kube/config
        .docker/config.json .git-credentials .codex/auth.json"""
    sent = """.env.example .env.sample id_rsa.pub secrets.py credentials.ts env.py
        src/environment.ts keys.md monkey.js package.json locales/en/auth.json config.json
        .envoy/main.go docs/secrets.md"""
    assert [path for path in held.split() if not is_secret_file(path)] == []
    assert [path for path in sent.split() if is_secret_file(path)] == []


@pytest.mark.parametrize(
    "text", ["password: argon2id\n", "- Password: bcrypt\n", "The password is bcrypt12 hashed"]
)
def test_how_passwords_are_hashed_is_no_secret(text):
    assert mask(text) == text


def test_every_replacement_is_made_by_the_placeholder():
    class Counting(Masker):
        def placeholder(self, secret):
            return f"[masked:{len(secret):010}]"

    text = f"password = 'Winter2020'\nAPI_KEY={noise(20)}\n{TOKENS[4]} and Zebra77!x"
    masked = Counting(["Zebra77!x"]).mask(text)
    assert masked.split("\n") == [
        f"password = '[masked:{10:010}]'",
        f"API_KEY=[masked:{20:010}]",
        f"[masked:{44:010}] and [masked:{9:010}]",
    ]
    assert Counting().mask(masked) == masked


def test_known_values_are_masked_wherever_they_turn_up():
    masker = Masker(["Zebra77!x", "77!xylophone", f"{noise(30)}\n{noise(31)}", ""])
    assert masker.mask("a Zebra77!x, (Zebra77!xylophone)") == f"a {MASK}, ({MASK})"
    assert masker.mask(f"{noise(30)}\r\n{noise(31)}") == f"{MASK}\r\n{MASK}"
    assert masker.mask("xZebra77!x") == f"x{MASK}"
    assert mask("Zebra77!x") == "Zebra77!x"


KEY, PASSWORD = noise(32), "Zebra77!x"
DOTENV = f"""# local settings
APP_ENV=development
DEBUG=true
DB_HOST=localhost
DB_PORT=54321000
DB_USER=shop_owner1
DB_PASSWORD="{PASSWORD}"
CACHE_PASSWORD=postgres
SESSION_SECRET=changeme
TLS_KEY=/etc/ssl/shop2.key
API_URL=https://api.example.com/v2
CLIENT_ID={noise(24)}
export MAPS={KEY} # no name says that this is secret
"""
SECRET_FILES = {
    ".env": (DOTENV, {PASSWORD, KEY}),
    "url.env": ("DATABASE_URL=postgres://app:Zebra77%21x@db/shop\n", {PASSWORD, "Zebra77%21x"}),
    ".npmrc": (f"save-exact=true\n//registry.example.com/:_authToken={KEY}\n", {KEY}),
    ".netrc": (f"machine example.com\n  login deploy\n  password {PASSWORD}\n", {PASSWORD}),
    ".pgpass": (f"db:5432:shop:app:{PASSWORD}\n", {PASSWORD}),
    ".git-credentials": (f"https://ci:{KEY}@example.com\n", {KEY}),
    "credentials": (f"[default]\nregion = eu-west-1\naws_secret_access_key = {KEY}\n", {KEY}),
    "client_secret.json": (
        json.dumps({"web": {"project": "shop-2024", "client_secret": KEY}}),
        {KEY},
    ),
    "account.json": (json.dumps({"private_key": "\n".join(pem())}, indent=2), set(pem()[1:4])),
    "server.pem": ("\n".join(pem()) + "\n", set(pem()[1:4])),
    ".vault-token": (f"{KEY}\n", {KEY}),
}
OTHER_FORMATS = {
    "secrets.yml": (
        f"production:\n  adapter: mysql2\n  password: {PASSWORD}\n  maps: '{KEY}'\n",
        {PASSWORD, KEY},
    ),
    "secrets.toml": (f'[db]\nhost = "db1.example.com"\npassword = "{PASSWORD}"\n', {PASSWORD}),
    "escaped.json": ('{"password": "Zebra\\"77!x"}', {'Zebra"77!x', 'Zebra\\"77!x'}),
    "spaces.env": ('DB_PASSWORD="Zebra 77 !x"\n', {"Zebra 77 !x"}),
}


@pytest.mark.parametrize("name", SECRET_FILES | OTHER_FORMATS)
@pytest.mark.parametrize(
    ("encoding", "newline"), [("utf-8", "\n"), ("utf-8-sig", "\r\n"), ("utf-16", "\r\n")]
)
def test_a_secret_file_gives_its_secrets_and_no_ordinary_value(tmp_path, name, encoding, newline):
    text, values = (SECRET_FILES | OTHER_FORMATS)[name]
    (tmp_path / name).write_text(text, encoding, newline=newline)
    assert credentials.values_in_file((tmp_path / name).read_bytes()) == values


def test_a_binary_file_gives_nothing():
    assert credentials.values_in_file(random.Random(0).randbytes(4000)) == set()


def test_the_environment_gives_the_values_of_secret_names():
    environment = {
        "PGPASSWORD": PASSWORD,
        "CI_JOB_TOKEN": KEY,
        "REDIS_URL": "redis://:Otter2024x@cache",
        "PWD": "/Users/Ann/Shop2024",
        "SSH_AUTH_SOCK": "/private/tmp/com.apple.launchd.4Xq7Zk2/Listeners",
        "PASSWORD_STORE_DIR": "/home/ann/.password-store",
        "GITHUB_SHA": noise(40, "0123456789abcdef"),
        "DB_PASSWORD": "postgres",
        "TOKENIZERS_PARALLELISM": "false",
        "NODE_ENV": "development",
    }
    assert credentials.values_in_environment(environment) == {PASSWORD, KEY, "Otter2024x"}


@pytest.mark.parametrize("name", SECRET_FILES)
def test_a_secret_file_is_known_by_its_content(name):
    text, values = SECRET_FILES[name]
    assert credentials.is_credentials_file(text.encode(), values)
    if name not in (".vault-token", ".pgpass"):  # only their values tell
        assert credentials.is_credentials_file(text.encode())


@pytest.mark.parametrize(
    "text",
    [
        "",
        "DB_HOST=localhost\nDB_PASSWORD=\nAPI_KEY=your-key-here\n",
        f'DEBUG = True\nSECRET_KEY = "{KEY}"\n',
        f"DB_PASSWORD={PASSWORD}\n./migrate --all\n",
        f"services:\n  db:\n    environment:\n      POSTGRES_PASSWORD: {PASSWORD}\n",
        'KEY = """\n'
        + "\n".join(pem())
        + '"""\n\ndef sign(data):\n    return rsa.sign(data, KEY)\n',
        "\n".join(pem("CERTIFICATE")),
    ],
)
def test_a_sample_or_code_that_holds_a_secret_is_no_secret_file(text):
    assert not credentials.is_credentials_file(text.encode(), [KEY, PASSWORD])
