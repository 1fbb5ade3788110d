#!/usr/bin/env bash
# Installs the binary that was released from this very source, and says so with the output `installed`.
# Where there is no such binary it does nothing, and the action builds one.
set -euo pipefail

none() {
  echo "Building fieldtrace, as $1."
  exit 0
}

case "$RUNNER_OS-$RUNNER_ARCH" in
  Linux-X64) target=x86_64-unknown-linux-gnu ;;
  Linux-ARM64) target=aarch64-unknown-linux-gnu ;;
  macOS-X64) target=x86_64-apple-darwin ;;
  macOS-ARM64) target=aarch64-apple-darwin ;;
  Windows-X64) target=x86_64-pc-windows-msvc ;;
  *) none "no release is for $RUNNER_OS on $RUNNER_ARCH" ;;
esac

# Inside another composite action the contexts name that one. The runner's folder always names this one.
if [[ ${GITHUB_ACTION_PATH//\\//} =~ /_actions/([^/]+/[^/]+)/(.*[^/]) ]]; then
  ACTION_REPOSITORY=${BASH_REMATCH[1]}
  ACTION_REF=${BASH_REMATCH[2]}
fi
[ -n "$ACTION_REPOSITORY" ] || none "the action is a local copy"
home=$GITHUB_SERVER_URL/$ACTION_REPOSITORY
tag=v$(sed -n 's/^version = "\(.*\)".*/\1/p' "$GITHUB_ACTION_PATH/Cargo.toml" | head -1)

# The last line is the commit, also for an annotated tag.
commit_of() {
  GIT_TERMINAL_PROMPT=0 git ls-remote "$home" "refs/heads/$1" "refs/tags/$1" "refs/tags/$1^{}" | tail -1 | cut -f1
}
# A commit, a branch or a moving tag may be the release under another name.
if [ "$ACTION_REF" != "$tag" ]; then
  released=$(commit_of "$tag") || none "the tags of $home cannot be listed"
  [ -n "$released" ] || none "there is no release $tag"
  [ "$ACTION_REF" = "$released" ] || [ "$(commit_of "$ACTION_REF")" = "$released" ] ||
    none "$ACTION_REF is not the release $tag"
fi

folder=$(mktemp -d "$RUNNER_TEMP/fieldtrace-release.XXXXXX")
cd "$folder"
download() {
  local status
  status=$(curl --silent --show-error --location --retry 3 --output "$1" --write-out '%{http_code}' \
    "$home/releases/download/$tag/$1")
  [ "$status" != 404 ] || none "the release $tag has no $1"
  if [ "$status" != 200 ]; then
    echo "::error::Cannot download $1 of fieldtrace $tag: HTTP $status."
    exit 1
  fi
}

archive=fieldtrace-$target.tar.gz
download SHA256SUMS
expected=$(awk -v name="$archive" '$2 == name { print $1 }' SHA256SUMS)
[ -n "$expected" ] || none "the release $tag has no checksum of $archive"
download "$archive"
if command -v sha256sum >/dev/null; then actual=$(sha256sum "$archive"); else actual=$(shasum -a 256 "$archive"); fi
if [ "${actual%% *}" != "$expected" ]; then
  echo "::error::$archive of fieldtrace $tag does not match its checksum."
  exit 1
fi
tar -xzf "$archive"
"./fieldtrace-$target/fieldtrace" --version || none "the released binary does not run on this system"
echo "$folder/fieldtrace-$target" >>"$GITHUB_PATH"
echo "installed=true" >>"$GITHUB_OUTPUT"
