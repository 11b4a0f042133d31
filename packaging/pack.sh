# shellcheck shell=bash disable=SC2154
# Makes the downloads in $dist from what builds.sh built, by way of $staging.

version=$(sed -n 's/^AC_INIT(\[cudaica\], \[\(.*\)\])$/\1/p' "$root/configure.ac")

# The libraries beside the program, then cuBLAS where the wheel's extra puts it.
# shellcheck disable=SC2016
readonly library_folders='$ORIGIN:$ORIGIN/../nvidia/cublas/lib'

# gather_programs SYSTEM: the command, the library and what they need, in $staging/SYSTEM, and the
# licences in $staging/licenses-SYSTEM.
gather_programs() {
    local libraries file
    libraries=$(dependencies_of "$1")
    cp -rL "$libraries/shipped" "$staging/$1"
    if [[ $1 == windows ]]; then
        cp "$builds"/windows/cudaica.{exe,dll} "$staging/windows"
    else
        for file in cudaica libcudaica.so.1; do
            "${python%/*}/patchelf" --set-rpath "$library_folders" --output "$staging/linux/$file" \
                "$builds/linux/$file"
        done
    fi
    cp -r "$libraries/licenses" "$staging/licenses-$1"
    cp "$root/packaging/NOTICE" "$staging/licenses-$1"
    install -D -m 644 "$model/iclabel.LICENSE" "$staging/licenses-$1/ICLabel/LICENSE"
}

# What every download has besides its programs and the model.
gather_reading() {
    mkdir -p "$staging/reading"
    (cd "$root" && cp -rL README.md NEWS.md doc "$staging/reading")
    rm "$staging/reading/doc/local.am"
    "$python" "$root/scripts/example.py" "$staging/reading/example.edf"
}

# zip_folder FOLDER ARCHIVE
zip_folder() {
    (cd "${1%/*}" && zip -qrX9 "$2" "${1##*/}")
}

# pack_archive SYSTEM
pack_archive() {
    local folder=$staging/archive-$1/cudaica-$version name=$dist/cudaica-$version-$1-x86_64
    mkdir -p "$folder"/include
    cp -r "$staging/$1/." "$staging/reading/." "$model/iclabel.f32" "$folder"
    cp -r "$staging/licenses-$1" "$folder/licenses"
    cp "$root/include/cudaica.h" "$folder/include"
    if [[ $1 == windows ]]; then
        cp "$builds/windows/libcudaica.dll.a" "$folder"
        zip_folder "$folder" "$name.zip"
    else
        cp "$root/src/batch/cudaica-slurm" "$folder"
        ln -s libcudaica.so.1 "$folder/libcudaica.so"
        tar -C "${folder%/*}" --owner 0 --group 0 --numeric-owner --sort name -czf "$name.tar.gz" "${folder##*/}"
    fi
}

# EEGLAB takes the plugin's name and version from the folder's. Both programs find the one model.
pack_plugin() {
    local folder=$staging/plugin/cudaica$version
    mkdir -p "$folder"/{licenses,share/cudaica}
    cp -r "$root"/matlab/{*.m,private} "$staging"/{linux,windows} "$staging/reading/." "$folder"
    rm "$folder/windows/cudaica.dll"
    cp "$model/iclabel.f32" "$folder/share/cudaica"
    cp -r "$staging"/licenses-{linux,windows}/. "$folder/licenses"
    zip_folder "$folder" "$dist/cudaica-$version-eeglab.zip"
}

# pack_wheel SYSTEM TAG; see python/hatch_build.py.
pack_wheel() {
    local folder=$staging/wheel-$1
    mkdir -p "$folder/package"
    cp -r "$staging/$1/." "$staging/reading/." "$model/iclabel.f32" "$folder/package"
    cp -r "$staging/licenses-$1" "$folder/licenses"
    echo "$2" >"$folder/platform"
    (cd "$root" && CUDAICA_PREBUILT=$folder "$python" -m hatchling build -t wheel -d "$dist")
}

pack_downloads() {
    local python system model=$tools_dir/model staging=$builds/staging
    heading "Packing"
    python=$(packing_python)
    BUILD_DIR=$tools_dir "$root/scripts/label-model" "$model"
    rm -rf "$staging" "$dist"/{cudaica-"$version"-*,SHA256SUMS}
    mkdir -p "$staging" "$dist"
    gather_reading
    for system in linux windows; do
        gather_programs "$system"
        pack_archive "$system"
    done
    pack_plugin
    pack_wheel linux manylinux_2_28_x86_64
    pack_wheel windows win_amd64
    (cd "$dist" && sha256sum cudaica-"$version"-* >SHA256SUMS && du -h --apparent-size cudaica-"$version"-*)
}
