"""The names of files that hold credentials."""

from ro.masking.patterns import compiled

_SECRET_FILES = r"""(?x) (?:^|/) (?:
      \.env(?:[._-][^/]*)?
    | [^/]*\.(?:env|pem|key|p12|pfx|p8|ppk|jks|keystore|kdbx|keytab|ovpn|tfvars(?:\.json)?)
    | [^/]*\.tfstate(?:\.backup)?
    | id_(?:rsa|dsa|ecdsa|ed25519)(?:[_-][\w-]*|\.bak|\.old)?
    | [._]netrc
    | \.(?:envrc|npmrc|pypirc|pgpass|my\.cnf|htpasswd|git-credentials|dockercfg|s3cfg|boto)
    | \.(?:dev\.vars|secrets)
    | \.vault[_-](?:token|pass)[^/]*
    | kubeconfig | credentials | cookies\.(?:json|txt)
    | \.?(?:credentials|secrets?)(?:\.\w+)?\.(?:json|ya?ml|toml|ini|txt|properties)
    | \.(?:ssh|gnupg)/.*
    | (?:client_secret|service[_-]?account)[^/]*\.json
    | (?:\.codex/auth|token|local\.settings)\.json | ^auth\.json
    | \.(?:docker|kube)/config[^/]*
    ) $"""
_SAMPLE_SUFFIXES = (".example", ".sample", ".template", ".dist", ".pub")


def is_secret(path: str) -> bool:
    """Return whether a file's name says that it holds credentials, and is no sample."""
    path = path.lower()
    return not path.endswith(_SAMPLE_SUFFIXES) and bool(compiled(_SECRET_FILES).search(path))
