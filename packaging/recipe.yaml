# The conda package. With both archives of "scripts/package archives" in FOLDER:
#   EXPSH_ARCHIVES=FOLDER rattler-build build -c conda-forge -r packaging/recipe.yaml
context:
  version: 0.2.0
  archives: ${{ env.get("EXPSH_ARCHIVES") }}

package:
  name: expsh
  version: ${{ version }}

source:
  - path: ${{ archives }}/expsh-${{ version }}.tar.gz
  # The static agents, uthash and libiberty, none of which conda-forge can supply.
  - path: ${{ archives }}/expsh-parts-${{ version }}.tar.gz
    target_directory: parts

build:
  skip: not linux
  script:
    - ./configure --prefix="$PREFIX" --with-parts="$PWD/parts"
    - make -j "$CPU_COUNT"
    - make install

requirements:
  build:
    - ${{ compiler("c") }}
    # RHEL 8's glibc
    - sysroot_${{ target_platform }} 2.28.*
    - make
    - pkg-config
    - protobuf-c
  host:
    - jansson
    - libmicrohttpd
    - libsqlite
    - libssh2
    - libuv
    - pcre2
    - protobuf-c
    - readline
    - zlib
    - zstd

tests:
  - script:
      - expsh pcsamp -- sh -c 'head -c 100M /dev/zero | sha256sum' | grep sha256sum

about:
  summary: Instrument an application that is already running on many hosts
  license: GPL-3.0-or-later AND MIT
  license_file: [COPYING, COPYING.MIT]
