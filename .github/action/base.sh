#!/usr/bin/env bash
# Sets the output `base` to the revision to compare with.
#
# The base that a pull request's event names can be older than the commit that GitHub merged it into. Others' changes
# between the two would then count as the pull request's.
set -euo pipefail
cd "$FOLDER"

if [ -n "$BASE" ] && [ "$BASE" = "$PULL_BASE" ]; then
  # Read from the commit itself, which names its parents in a shallow clone too.
  read -r first second _ <<<"$(git cat-file commit HEAD | sed -n '1,/^$/s/^parent //p' | tr '\n' ' ')"
  head=$(git rev-parse HEAD)
  if [ "$second" = "$PULL_HEAD" ] || [[ -n $second && $head == "$GITHUB_SHA" && $GITHUB_REF == refs/pull/*/merge ]]; then
    BASE=$first
  elif git merge-base --is-ancestor "$PULL_HEAD" HEAD 2>/dev/null; then
    # The pull request's own branch is checked out. Once it is merged, the target's tip would hide all of it.
    if tip=$(git rev-parse --verify --quiet "refs/remotes/origin/$GITHUB_BASE_REF") &&
      ! git merge-base --is-ancestor "$PULL_HEAD" "$tip"; then
      BASE=$tip
    fi
  elif [ "$GITHUB_EVENT_NAME" = pull_request_target ]; then
    echo "::error::The checkout does not hold the pull request, so nothing would be compared. Use the pull_request event."
    exit 1
  fi
fi
echo "base=$BASE" >>"$GITHUB_OUTPUT"
