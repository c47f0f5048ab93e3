"""Made-up passwords and keys, written into the usual forms of code and configuration.

Each line of a file in masking_forms/ is a context, which decides what a value may hold, and a form.
In a form, `⏎` is a line break, «UPPER», «camel» and so on are one name in that style, and «value»
is a password or key to suit the name. «password» and «key» are values of that kind. Tune only on
tuning.txt. Once you have looked at what is missed in set_aside.txt, move its forms to tuning.txt
and write new ones.
"""

import base64
import random
import re
import string
import uuid
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

FORMS = Path(__file__).with_name("masking_forms")
ALPHANUMERIC = string.ascii_letters + string.digits
SYMBOLS = "!@#$%^&*()-_=+[]{};:,.<>/?~|"
COMMON_SYMBOLS = "!@#$%&*?_-+"
WORDS = """amber anchor autumn badger bamboo basket breeze bridge candle canyon castle cherry cobalt
    coffee comet copper dolphin dragon ember falcon forest garden ginger glacier hammer harbor
    hunter island jungle kettle lantern lemon maple meadow monkey nebula orange otter pepper pirate
    planet purple rabbit river rocket shadow silver spring summer sunset thunder tiger tulip velvet
    walnut willow winter wizard yellow zebra""".split()  # noqa: SIM905
SERVICES = [
    *["db", "mysql", "postgres", "redis", "smtp", "admin", "mail"],
    *["ldap", "stripe", "github", "sentry", "maps", "billing"],
]
SUFFIXES = ["prod", "production", "staging", "dev", "live", "2", "v2", "old", "backup", "eu"]
NAMES = {
    "password": [
        *["password", "{} password"] * 3,
        "{} pass",
        "{} passwd",
        "{} pwd",
        "{} root password",
        "passphrase",
    ],
    "key": [
        *[
            "api key",
            "{} api key",
            "{} key",
            "secret key",
            "{} secret key",
            "{} access key",
            "encryption key",
        ],
        *["token", "{} token", "access token", "auth token", "{} api token"],
        *["secret", "{} secret", "client secret", "jwt secret", "{} webhook secret"],
    ],
}
STYLES = {
    "UPPER": lambda words: "_".join(words).upper(),
    "snake": "_".join,
    "kebab": "-".join,
    "dotted": ".".join,
    "camel": lambda words: words[0] + "".join(map(str.title, words[1:])),
    "Pascal": lambda words: "".join(map(str.title, words)),
}
# What can be written there without an escape.
CONTEXTS = {
    "quoted": r".*",
    "url": r".*",
    "line": r".*",
    "yaml": r"(?![-?:,\[\]{}#&*!|>%@]).*(?<!:)",
    "xml": r"[^<>&;]*",
    "shell": r"(?![-#~])[^$&*()\[\]{};,<>?|]*",
}


class Case(NamedTuple):
    form: str
    before: str
    value: str
    after: str

    @property
    def text(self):
        return self.before + self.value + self.after


def drawn(rng, alphabet, shortest, longest):
    return "".join(rng.choices(alphabet, k=rng.randint(shortest, longest)))


def password(rng):
    first, second, *others = rng.sample(WORDS, rng.randint(3, 4))
    number = str(rng.choice([rng.randint(1, 99), rng.randint(100, 999), rng.randint(1970, 2030)]))
    symbol = rng.choice(COMMON_SYMBOLS)
    leet = (
        (first + second)
        .title()
        .translate(str.maketrans("aeios", rng.choice(["@310$", "43105", "a3i0s"])))
    )
    shapes = [
        drawn(rng, ALPHANUMERIC, 8, 24),
        drawn(rng, string.ascii_lowercase + string.digits, 8, 16),
        drawn(rng, ALPHANUMERIC + SYMBOLS, 10, 32),
        drawn(rng, ALPHANUMERIC + COMMON_SYMBOLS, 10, 20),
        rng.choice(SYMBOLS) + drawn(rng, ALPHANUMERIC + COMMON_SYMBOLS, 9, 19),
        symbol + first.title() + number,
        first + number,
        first.title() + number,
        first.title() + number + symbol,
        first.title() + symbol + number,
        first.title() + second.title() + number,
        first + second,
        leet + rng.choice(["", "!", number]),
        "-".join([first, second, *others]),
        rng.choice("-._").join([first.title(), second.title() + number, *others]),
    ]
    return rng.choice(shapes)


def key(rng):
    data = rng.randbytes(rng.choice([16, 20, 24, 32, 48]))
    prefix = rng.choice(["sk_live_", "ghp_", "sk-proj-", "glpat-", "key-", "tok_", "prod_"])
    shapes = [
        data.hex(),
        data.hex().upper(),
        base64.b64encode(data).decode(),
        base64.urlsafe_b64encode(data).decode().rstrip("="),
        str(uuid.UUID(bytes=data[:16], version=4)),
        drawn(rng, ALPHANUMERIC, 20, 48),
        drawn(rng, string.ascii_uppercase + string.digits, 16, 32),
        drawn(rng, string.ascii_lowercase + string.digits + "!@#$%^&*(-_=+)", 50, 50),
        prefix + drawn(rng, ALPHANUMERIC, 24, 40),
    ]
    return rng.choice(shapes)


def case(rng, line):
    context, form = line.split(" ", 1)
    before, kind, after = re.split("«(value|password|key)»", form.replace("⏎", "\n"))
    if kind == "value":
        kind = rng.choice(list(NAMES))
    words = rng.choice(NAMES[kind]).format(rng.choice(SERVICES)).split()
    if rng.random() < 0.2:
        words.append(rng.choice(SUFFIXES))
    make = {"password": password, "key": key}[kind]
    value = make(rng)
    while not re.fullmatch(CONTEXTS[context], value):
        value = make(rng)
    if context == "url":
        value = quote(value, safe="!$*")
    line_end = rng.choice(["\n", "\n", "\n", "\r\n"])

    def filled(part):
        return re.sub(r"«(\w+)»", lambda slot: STYLES[slot[1]](words), part).replace("\n", line_end)

    return Case(form, filled(before), value, filled(after + "\n"))


def cases(part, each, seed=0):
    """Return so many cases of each form in this part, `tuning` or `set_aside`."""
    rng = random.Random(seed)
    lines = (FORMS / f"{part}.txt").read_text(encoding="utf-8").splitlines()
    return [case(rng, line) for line in lines for _ in range(each)]
