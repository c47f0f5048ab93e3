"""The words and letter pairs that code is made of, and secrets mostly are not."""

from itertools import pairwise

from ro.masking.patterns import split_words

# What programs call the things around a secret. A value with one of these words is a label.
_JARGON = """pass password passwd passphrase pwd secret token key auth authentication authorization
    credential user username name login mail email hash hashed salt crypt encrypted encryption
    decrypted encoded decoded plain plaintext text str string byte char bool boolean number integer
    object array value data field input param parameter arg option optional config setting default
    require required nullable sometimes null none undefined unknown true false hidden masked
    redacted filtered confirm confirmed confirmation current reset change update create delete
    remove invalid valid missing empty error expired enabled disabled example sample dummy
    placeholder continue return break raise self this new old type file path env header request
    response result prompt session client server host localhost port database account access
    private public basic bearer digest proxy ssl argon bcrypt scrypt pbkdf sha base utf iso latin
    ascii aes oauth system api webhook function symbol info
    passwort kennwort wachtwoord salasana adgangskode passord parola contrasenya contrasinal lozinka
    geslo heslo senha parool sandi"""
_JARGON_WORDS = frozenset(_JARGON.split())

# Other words that are frequent in identifiers, options and labels.
_CODE_WORDS = """abort absolute abstract accept action active adapter address after agent alias
    align allow alpha append apply array assert assign async attach attr audit auto back batch
    before begin binary bind blob block body bound branch buffer build bundle button cache call
    cancel case catch cert chain channel chat check child chunk cipher class clean clear click
    clone close cloud cluster code color column command comment commit common compare compile
    complete component connect console const container content context control convert cookie copy
    core count cursor custom cycle date debug define deploy detail device dict direct disk docker
    document domain done down draft driver edit element enable engine enter entity entry equal event
    exec exist exit export extra factory fail fetch filter final find first flag float focus folder
    force form frame free from full gateway generic global grant graph group guard handle head
    health hook http icon image import index init inline insert install instance issue item
    java join json label last layer length level library limit line link linux list load local lock
    logger long look loop main manage manual mapping mark master match media member memory merge
    message meta method middle mock mode module mount multi mysql native network next node normal
    only open order origin other output over owner pack page pair panel parent parse part patch
    pattern phase pipe platform plugin point policy pool post prefix primary print process profile
    project property protocol provider pull push python query queue random range rate read realm
    record redis refresh region register release remote render replace repo resolve resource retry
    right role root route rule safe save scan schema scheme scope screen script search secure select
    send service shared shell short sign simple single size skip slot socket sort source space
    special split stack stage standard start state static status step stop storage store stream
    strict struct style super support switch sync table target task temp term test thread time title
    tool trace track transfer transport tree trigger trust uint unique unit upload util variable
    vendor verify version view wait warn watch window with word work wrap write"""
CODE_WORDS = _JARGON_WORDS.union(_CODE_WORDS.split())
# A word with such an ending is one long word, and not two short ones joined into a password.
_WORD_ENDINGS = (
    *("tion", "sion", "ment", "ness", "ity", "ance", "ence", "ency", "ator", "izer", "ifier"),
    *("able", "ible", "ive", "ous", "ical", "onal", "ial", "ary", "ory", "ful", "less", "ly"),
    *("ed", "ize", "ify", "ent", "ant", "ie"),
    *("ting", "ding", "ling", "ning", "sing", "king", "ming", "ging", "ping", "ying", "ering"),
)

# Each letter, and then the letters that follow it in 99% of the words of library code.
_COMMON_PAIRS = """abcdfgiklmnprstuvwxy babcdeijloprstuy cacdefhiklmoprstuy dabcdefgilmnorstuy
    eabcdefghijklmnopqrstuvwxy faefilorstuy gaeghilmnorstu haeilmorstuy iabcdefgklmnopqrstvxz
    jaeosu kaeilnsuw labcdefiklmnoprstuvy mabdeilmnopstuy nabcdefghijklmnoprstuvy
    oabcdefgiklmnoprstuvwxy padehiloprstuy qlu rabcdefgiklmnoprstuvwy sacdefghiklmnopqrstuwy
    tacdefghilmnoprstuwy uabcdefgilmnoprst vaeio waehilnorsw xaceimpt yaceilmnoprstw zaeio"""
_FOLLOWERS = {row[0]: row[1:] for row in _COMMON_PAIRS.split()}


def has_jargon(value: str) -> bool:
    return any(map(_is_jargon, split_words(value)))


def _is_jargon(word: str) -> bool:
    """Return whether a word is jargon, its plural, or two such words in one."""
    if word in _JARGON_WORDS or word.removesuffix("s") in _JARGON_WORDS:
        return True
    cuts = range(3, min(len(word), 15))
    return any(word[:cut] in _JARGON_WORDS and word[cut:] in _JARGON_WORDS for cut in cuts)


def is_code_word(word: str) -> bool:
    """Return whether a lower-case word is, begins with or ends in one that is frequent in code."""
    singular = word.removesuffix("s")
    if word in CODE_WORDS or singular in CODE_WORDS:
        return True
    if word.endswith(_WORD_ENDINGS) or singular.endswith(_WORD_ENDINGS):
        return True
    lengths = range(4, min(len(singular) - 2, 12))
    return any(word[:size] in CODE_WORDS or singular[-size:] in CODE_WORDS for size in lengths)


def count_rare_pairs(value: str) -> int:
    """Count the pairs of letters, inside the words of a value, that words seldom have."""
    count = 0
    for word in split_words(value):
        if word in CODE_WORDS:
            continue
        for first, second in pairwise(word):
            if second not in _FOLLOWERS[first]:
                count += 1
    return count
