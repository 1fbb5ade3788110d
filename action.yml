name: fieldtrace
description: Shows what a pull request does to your data, and fails on what is sure to break.
inputs:
  path:
    description: The folder to read.
    default: .
  base:
    description: The revision to compare with. Without one, the whole repository is checked.
    default: ${{ github.event.pull_request.base.sha }}
  comment:
    description: Whether to keep one comment on the pull request up to date. It needs `pull-requests` set to `write`.
    default: "false"
runs:
  using: composite
  steps:
    - id: source
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.* build.rs src grammars queries reports docs/*.json -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/fieldtrace/bin" >> "$GITHUB_PATH"
    - id: cache
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/fieldtrace
        key: fieldtrace-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fieldtrace"
    - if: inputs.base != ''
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
      run: |
        fieldtrace impact -C "$FOLDER" --base="$BASE" --format markdown --output "$RUNNER_TEMP/impact.md"
        cat "$RUNNER_TEMP/impact.md" >> "$GITHUB_STEP_SUMMARY"
    - if: inputs.base != '' && inputs.comment == 'true' && github.event.pull_request
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
      run: |
        comments="repos/$GITHUB_REPOSITORY/issues"
        ours='.[] | select(.user.type == "Bot" and (.body | startswith("### Data impact"))) | .id'
        id=$(gh api --paginate "$comments/$NUMBER/comments" --jq "$ours" | tail -1) || true
        if [ -n "$id" ]; then target=(--method PATCH "$comments/comments/$id"); else target=("$comments/$NUMBER/comments"); fi
        # The token of a pull request from a fork cannot write.
        gh api --silent "${target[@]}" --field "body=@$RUNNER_TEMP/impact.md" || echo "::notice::Could not comment. See the job's summary."
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
      run: fieldtrace check -C "$FOLDER" ${BASE:+"--base=$BASE"} --format github
