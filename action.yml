name: fieldtrace
description: Shows what a pull request does to your data, and fails on what is sure to break.
inputs:
  path:
    description: The folder to read.
    default: .
  base:
    description: >-
      The revision to compare with. For a pull request it is the first parent of the merge commit, and in a merge queue
      the commit that the group is built on. Without one, the whole repository is checked.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  comment:
    description: >-
      Whether to keep one comment for this path up to date on the pull request. It needs `pull-requests` set to `write`.
    default: "false"
runs:
  using: composite
  steps:
    - id: release
      name: Download the released binary, and check its SHA-256
      shell: bash
      env:
        ACTION_REPOSITORY: ${{ github.action_repository }}
        ACTION_REF: ${{ github.action_ref }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/download.sh"
    - id: source
      if: steps.release.outputs.installed != 'true'
      shell: bash
      run: |
        cd "$GITHUB_ACTION_PATH"
        digest=$(find Cargo.* build.rs src grammars queries reports docs/*.json -type f -print0 | sort -z | xargs -0 cat | git hash-object --stdin)
        echo "digest=$digest" >> "$GITHUB_OUTPUT"
        echo "$RUNNER_TEMP/fieldtrace/bin" >> "$GITHUB_PATH"
    - id: cache
      if: steps.release.outputs.installed != 'true'
      uses: actions/cache@v4
      with:
        path: ${{ runner.temp }}/fieldtrace
        key: fieldtrace-${{ runner.os }}-${{ runner.arch }}-${{ steps.source.outputs.digest }}
    - if: steps.release.outputs.installed != 'true' && steps.cache.outputs.cache-hit != 'true'
      shell: bash
      run: |
        rustup toolchain install 1.95 --profile minimal
        cargo +1.95 install --locked --path "$GITHUB_ACTION_PATH" --root "$RUNNER_TEMP/fieldtrace"
    - id: compare
      name: Choose the base
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        PULL_BASE: ${{ github.event.pull_request.base.sha }}
        PULL_HEAD: ${{ github.event.pull_request.head.sha }}
      run: bash "$GITHUB_ACTION_PATH/.github/action/base.sh"
    - if: steps.compare.outputs.base != ''
      shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ steps.compare.outputs.base }}
      run: |
        fieldtrace impact -C "$FOLDER" --base="$BASE" --format markdown --output "$RUNNER_TEMP/impact.md"
        cat "$RUNNER_TEMP/impact.md" >> "$GITHUB_STEP_SUMMARY"
    - if: steps.compare.outputs.base != '' && inputs.comment == 'true' && github.event.pull_request
      shell: bash
      env:
        GH_TOKEN: ${{ github.token }}
        NUMBER: ${{ github.event.pull_request.number }}
        FOLDER: ${{ inputs.path }}
        REPORT: ${{ runner.temp }}/impact.md
      run: bash "$GITHUB_ACTION_PATH/.github/action/comment.sh"
    - shell: bash
      env:
        FOLDER: ${{ inputs.path }}
        BASE: ${{ steps.compare.outputs.base }}
      run: fieldtrace check -C "$FOLDER" ${BASE:+"--base=$BASE"} --format github
