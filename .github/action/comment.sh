#!/usr/bin/env bash
# Posts the report as a comment, or updates the one that an earlier run posted for the same folder.
set -euo pipefail

# `db`, `./db` and `db/` are one folder.
workspace=$(pwd -P)
place=$(cd "$FOLDER" && pwd -P)
if [ "$place" = "$workspace" ]; then place=.; else place=${place#"$workspace"/}; fi
marker="<!-- fieldtrace $(printf %s "$place" | git hash-object --stdin) -->"
body=$RUNNER_TEMP/fieldtrace-comment.md
{
  echo "$marker"
  cat "$REPORT"
  [ "$place" = . ] || printf '\nPaths are relative to %s.\n' "\`$place\`"
} >"$body"

# The token of a pull request from a fork cannot write.
give_up() {
  echo "::notice::Could not comment. See the job's summary."
  exit 0
}
issues=repos/$GITHUB_REPOSITORY/issues
ours=".[] | select(.user.type == \"Bot\" and (.body | startswith(\"$marker\"))) | .id"
id=$(gh api --paginate "$issues/$NUMBER/comments" --jq "$ours" | tail -1) || give_up
if [ -n "$id" ]; then target=(--method PATCH "$issues/comments/$id"); else target=("$issues/$NUMBER/comments"); fi
gh api --silent "${target[@]}" --field "body=@$body" || give_up
