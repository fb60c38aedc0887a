#!/usr/bin/env bash
# Installs the servers that are missing: PostgreSQL and MariaDB from Debian, which needs root, and
# MongoDB from conda-forge into the checkout. The tests start their own instances of them.
set -euo pipefail
cd "$(dirname "$0")/../.."
PATH="$PATH:/usr/sbin:$PWD/.tools/mongodb/bin"

packages=()
command -v initdb >/dev/null || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null ||
  packages+=(postgresql)
command -v mariadbd >/dev/null || packages+=(mariadb-server-core)
command -v my_print_defaults >/dev/null || packages+=(mariadb-client-core)
if ((${#packages[@]})); then
  if ((EUID != 0)); then
    echo "Install these first, as in: sudo apt-get install ${packages[*]}" >&2
    exit 1
  fi
  apt-get update -qq
  DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-install-recommends "${packages[@]}"
fi

if ! command -v mongod >/dev/null; then
  if ! command -v micromamba >/dev/null; then
    echo "Put mongod on PATH, or micromamba, which installs it from conda-forge." >&2
    exit 1
  fi
  micromamba create --yes --quiet --prefix "$PWD/.tools/mongodb" --channel conda-forge 'mongodb=8.0'
fi
