name: skillvouch
description: Fail the job when an Agent Skill is blocked, unlocked or differs from skillvouch.lock.
branding:
  icon: shield
  color: green

inputs:
  path:
    description: The project's folder.
    default: "."
  base:
    description: The commit whose waivers and settings count. Empty for those of the checkout.
    default: ${{ github.event.pull_request.base.sha || github.event.merge_group.base_sha }}
  fail-on:
    description: Set to "warn" to fail on warnings too; with a base, only on new ones.
    default: block
  fetch:
    description: Set to "true" to restore added skills from their origins first, when only the lock is committed.
    default: "false"
  sarif-file:
    description: Also write a SARIF report to this path.
    default: ""

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v7
      with:
        python-version: "3.12"
        update-environment: false

    # -I, because the working directory holds a stranger's pull request.
    - name: Install skillvouch
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/skillvouch"
        scripts="$RUNNER_TEMP/skillvouch/bin"
        [ -d "$scripts" ] || scripts="$RUNNER_TEMP/skillvouch/Scripts"
        "$scripts/python" -I -m pip install --quiet --disable-pip-version-check "$GITHUB_ACTION_PATH"
        echo "SKILLVOUCH=$scripts/skillvouch" >> "$GITHUB_ENV"

    - name: Verify
      shell: bash
      env:
        PROJECT: ${{ inputs.path }}
        BASE: ${{ inputs.base }}
        FAIL_ON: ${{ inputs.fail-on }}
        FETCH: ${{ inputs.fetch }}
        SARIF_FILE: ${{ inputs.sarif-file }}
      run: |
        verify=("$SKILLVOUCH" -C "$PROJECT" verify --strict "--fail-on=$FAIL_ON")
        if [ -n "$BASE" ]; then
          git -C "$PROJECT" rev-parse --quiet --verify --end-of-options "$BASE^{commit}" > /dev/null ||
            git -C "$PROJECT" fetch --quiet --no-tags --depth=1 -- origin "$BASE"
          # A blobless checkout lacks the base's files, and only git has the job's credentials to get them.
          git -C "$PROJECT" diff --shortstat --no-ext-diff --no-textconv --end-of-options "$BASE" HEAD -- . > /dev/null
          verify+=("--base=$BASE")
        fi
        if [ "$FETCH" = true ]; then
          # Restoring must not paper over a committed change, so only ignored files may appear.
          "${verify[@]}" --fix --fetch || true
          git -C "$PROJECT" diff --quiet HEAD || { echo "::error::Committed skills differ from the lock."; exit 1; }
        fi
        # The last command decides; these two only write reports.
        "${verify[@]}" --format markdown >> "$GITHUB_STEP_SUMMARY" || true
        if [ -n "$SARIF_FILE" ]; then
          "${verify[@]}" --format sarif > "$SARIF_FILE" || true
        fi
        "${verify[@]}" --format github
