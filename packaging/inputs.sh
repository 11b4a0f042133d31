# shellcheck shell=bash disable=SC2154
# Fetches what goes into the downloads. inputs.sha256 names each file, and nothing else is accepted.

pins=$root/packaging/inputs.sha256
inputs=$tools_dir/inputs

# A folder that is made once has this in its name, of all that decides its contents.
digest() {
    sha256sum | cut -c1-8
}

# pinned PATTERN: the one file whose path starts so.
pinned() {
    local found
    found=$(awk -v start="^$1" '$2 ~ start { print $2 }' "$pins")
    [[ $found && $found != *$'\n'* ]] || die "$pins must have one line for $1"
    echo "$found"
}

check_sum() {
    grep -qxF "$1  $2" "$pins" || die "$2 has the SHA-256 $1, which is not the one in $pins"
}

# conda_fact PREFIX PACKAGE FIELD. micromamba has checked the package against its field sha256.
conda_fact() {
    sed -n "s/^    \"$3\": \"\(.*\)\",*$/\1/p" "$1/conda-meta/$2"-[0-9]*.json
}

# from_conda NAME PLATFORM [--OPTION] PACKAGE...: prints the prefix that has those packages.
from_conda() {
    local name=$1 platform=$2 package file prefix options=() specs=() files=()
    shift 2
    [[ $1 != --* ]] || { options=("$1") && shift; }
    for package in "$@"; do
        file=$(pinned "($platform|noarch)/$package-[0-9]") || return
        files+=("$file")
        specs+=("$(basename "$file" .conda | sed -E 's/-([^-]+)-([^-]+)$/=\1=\2/')")
    done
    name=release/$name-$(digest <<<"${files[*]}")
    prefix=$(conda_prefix "$name" --platform "$platform" "${options[@]}" "${specs[@]}") || return
    for file in "${files[@]}"; do
        check_sum "$(conda_fact "$prefix" "$1" sha256)" "$file"
        shift
    done
    echo "$prefix"
}

# checked FILE COMMAND...: prints the file's path, once the command has fetched it into its folder.
checked() (
    file=$1
    hold_lock "$inputs/fetching"
    mkdir -p "$inputs/${file%/*}"
    cd "$inputs/${file%/*}" || exit
    [[ -f $inputs/$file ]] || "${@:2}" >&2 || die "$file could not be fetched"
    check_sum "$(sha256sum <"$inputs/$file" | cut -c1-64)" "$file"
    echo "$inputs/$file"
)

# from_pypi PROJECT PLATFORM: prints the path of the wheel.
from_pypi() {
    local file version
    file=$(pinned "pypi/$1-.*$2") || return
    version=$(cut -d- -f2 <<<"$file")
    checked "$file" "$(packing_python)" -m pip download --quiet --no-deps --only-binary :all: \
        --python-version 3.12 --platform "$2" "$1==$version"
}

# Lists Debian's sources apart from the system's own, from the mirror that the system uses.
debian_source() {
    local state=$inputs/apt mirror
    local options=(-qq -o "Dir::Etc::SourceList=$state/sources.list" -o Dir::Etc::SourceParts=/dev/null
        -o "Dir::State::Lists=$state/lists" -o "Dir::Cache=$state" -o APT::Sandbox::User=)
    if [[ ! -f $state/listed ]]; then
        # shellcheck disable=SC2016 # apt expands it
        mirror=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' | sed -n '/\/debian\/$/p' | tail -n 1)
        [[ $mirror ]] ||
            die "matio and Jansson are fetched with apt-get, from a mirror of Debian"
        mkdir -p "$state/lists/partial"
        printf "deb-src [signed-by=/usr/share/keyrings/debian-archive-keyring.gpg] ${mirror//%/%%} %s main\n" \
            bookworm trixie >"$state/sources.list"
        apt-get "${options[@]}" update && touch "$state/listed"
    fi
    apt-get "${options[@]}" source --download-only "$@"
}

# from_debian PACKAGE VERSION --tar-only|--diff-only: prints the path of the source, or of Debian's
# patches for it.
from_debian() {
    local file=debian/$1_$2.debian.tar.xz
    [[ $3 == --diff-only ]] || file=debian/$1_${2%-*}.orig.tar.gz
    checked "$file" debian_source "$3" "$1=$2"
}

packing_python() {
    python_environment "$tools_dir/packing" "$root/packaging/requirements.txt" >&2
    echo "$tools_dir/packing/bin/python"
}

# copy_licence PREFIX PACKAGE FOLDER: conda keeps a package's licences in its cache of downloads.
copy_licence() {
    mkdir -p "$3"
    cp -r "$(conda_fact "$1" "$2" extracted_package_dir)/info/licenses/." "$3" ||
        die "the licence of $2 has left micromamba's cache; remove $1 and run this again"
}
