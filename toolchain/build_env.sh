#!/usr/bin/env bash
# Build a real QIIME 2 in a virtual environment, without conda or root.
# Usage: build_env.sh STACK DIR, where STACK is 2026 or 2024.5.
set -euo pipefail
stack=$1 dir=$2
here=$(cd "$(dirname "$0")" && pwd)

give_up() {
  echo "Cannot build $dir: $1, or install QIIME 2 with conda and activate it (see README.md)." >&2
  exit 1
}

[ -f "$here/pins-$stack.txt" ] || give_up "there is no stack '$stack'. Set STACK to 2026 or 2024.5"

python=
for candidate in python3.11 python3; do
  if "$candidate" -c 'import ensurepip, sys; sys.exit(sys.version_info[:2] != (3, 11))' 2>/dev/null; then
    python=$candidate
    break
  fi
done
[ -n "$python" ] || give_up "Python 3.11 with its venv module is not on PATH. Install it"

if [ -z "${DEBIAN_MIRROR:-}" ] && grep -qx 'ID=debian' /etc/os-release 2>/dev/null; then
  # shellcheck disable=SC2016
  DEBIAN_MIRROR=$(apt-get indextargets --no-release-info --format '$(REPO_URI)' 'Identifier: Packages' |
    grep -v security | sed -n 1p) || true
fi
[ -n "${DEBIAN_MIRROR:-}" ] ||
  give_up "QIIME 2's sources come from a Debian mirror and apt knows none. Set DEBIAN_MIRROR to one"
export DEBIAN_MIRROR=${DEBIAN_MIRROR%/}

"$python" -m venv --clear "$dir"
"$dir/bin/pip" install --quiet wheel -r "$here/pins-$stack.txt"

sources=$dir/sources.txt
cp "$here/sources.txt" "$sources"
[ "$stack" = 2024.5 ] || grep -v /qiime_ "$here/sources.txt" >"$sources"
"$dir/bin/pip" install --quiet --no-deps --no-build-isolation -r "$sources" ||
  give_up "QIIME 2's sources did not install from $DEBIAN_MIRROR. Set DEBIAN_MIRROR to another mirror"

if [ "$stack" = 2026 ]; then
  # Fit the 2024.5 plugins and CLI to the 2026 framework.
  site=$("$dir/bin/python" -c 'import sysconfig; print(sysconfig.get_path("purelib"))')
  mkdir "$site/qiime2"
  cp "$here/qiime2_alias.py" "$site/qiime2/__init__.py"
  sed -i.orig "s/'visual summary'/'visual_summary'/" "$site/q2_feature_table/_examples.py"
  sed -i.orig 's/get_config_from_file/load_config_from_file/g' "$site/q2cli/commands.py"
  # rachis hands a replay driver's actions the provenance node as well.
  cat >>"$site/q2cli/core/usage.py" <<'PYTHON'

from rachis.core.archive.provenance_lib.usage_drivers import ReplayUsageAction
ReplayCLIUsage.UsageAction = ReplayUsageAction
PYTHON
  # An edit of the same size within the same second would leave the old bytecode in force.
  rm -r "$site/q2_feature_table/__pycache__"
fi
