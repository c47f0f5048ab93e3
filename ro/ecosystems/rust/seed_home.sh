# seed_home.sh FROM TO: gives one home of Cargo the packages of another, which it only reads.
# What cannot be brought over is left for Cargo to fetch or to report.
exec 2>/dev/null
mkdir -p "$2/registry/cache" "$2/git"
# Cargo changes an index or a repository in place, but never a package's archive.
cp -Rn "$1/registry/index" "$2/registry/"
cp -Rn "$1/git/db" "$2/git/"
for registry in "$1"/registry/cache/*/; do
    [ -d "$registry" ] || continue
    own="$2/registry/cache/$(basename "$registry")"
    mkdir -p "$own"
    find "$registry" -name '*.crate' -exec sh -c 'ln -s "$@" "$0"' "$own" {} +
done
exit 0
