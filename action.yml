name: Handrail
description: Scan for secrets and oversized files, rerun the project's checks, and keep the report.
branding:
  icon: shield
  color: blue

inputs:
  path:
    description: The folder to check.
    default: "."
  base:
    description: >-
      The ref by whose policy and tests the branch is judged. `auto` is the pull request's base, and
      no base for other events. An empty value checks the whole tree by its own policy.
    default: auto
  accept-tests-label:
    description: The label with which a maintainer accepts a pull request's changes to existing tests.
    default: tests-accepted
  summary:
    description: Add the report to the job summary.
    default: "true"
  upload-artifact:
    description: Upload the JSON, Markdown and HTML reports.
    default: "true"
  artifact-name:
    description: The name of the uploaded artifact.
    default: handrail-report
  sarif:
    description: Upload SARIF to code scanning. The job needs the permission `security-events`.
    default: "false"
  sarif-file:
    description: Where to write the SARIF file.
    default: handrail.sarif
  sarif-category:
    description: The category in code scanning.
    default: handrail
  config:
    description: A policy file to trust. Without it, `handrail.toml` can only tighten.
    default: ""
  baseline:
    description: A baseline whose findings are left out.
    default: ""
  tests:
    description: Run the project's own checks. Install what they need in an earlier step.
    default: "true"

outputs:
  report-path:
    description: The JSON report.
    value: ${{ steps.report.outputs.report-path }}
  sarif-path:
    description: The SARIF file, if one was asked for.
    value: ${{ steps.report.outputs.sarif-path }}

runs:
  using: composite
  steps:
    - id: python
      uses: actions/setup-python@v6
      with:
        python-version: "3.12"
        update-environment: false

    - name: Install Handrail
      shell: bash
      env:
        PYTHON: ${{ steps.python.outputs.python-path }}
      run: |
        "$PYTHON" -I -m venv "$RUNNER_TEMP/handrail"
        scripts=$(ls -d "$RUNNER_TEMP"/handrail/bin 2>/dev/null || echo "$RUNNER_TEMP/handrail/Scripts")
        "$scripts/python" -I -m pip install --quiet "$GITHUB_ACTION_PATH"
        echo "HANDRAIL_PROGRAM=$scripts/handrail" >> "$GITHUB_ENV"

    - id: base
      name: Find the base
      shell: bash
      env:
        INPUT_BASE: ${{ inputs.base }}
        INPUT_PATH: ${{ inputs.path }}
      run: |
        base=$INPUT_BASE
        if [ "$base" = auto ]; then base=${GITHUB_BASE_REF:+origin/$GITHUB_BASE_REF}; fi
        echo "ref=$base" >> "$GITHUB_OUTPUT"
        if [ ! -d "$INPUT_PATH" ]; then INPUT_PATH=$(dirname -- "$INPUT_PATH"); fi
        cd -- "$INPUT_PATH"
        # By default, actions/checkout fetches one commit, which shares no history with the base.
        if [ -n "$base" ] && ! git merge-base --end-of-options "$base" HEAD > /dev/null 2>&1; then
          options=(--quiet --no-tags)
          if [ "$(git rev-parse --is-shallow-repository)" = true ]; then options+=(--unshallow); fi
          git fetch "${options[@]}" origin "+refs/heads/*:refs/remotes/origin/*" "$(git rev-parse HEAD)"
        fi

    - id: report
      name: Write the report
      shell: bash
      env:
        INPUT_PATH: ${{ inputs.path }}
        INPUT_SUMMARY: ${{ inputs.summary }}
        INPUT_SARIF: ${{ inputs.sarif }}
        INPUT_SARIF_FILE: ${{ inputs.sarif-file }}
        INPUT_CONFIG: ${{ inputs.config }}
        INPUT_BASELINE: ${{ inputs.baseline }}
        INPUT_TESTS: ${{ inputs.tests }}
        BASE: ${{ steps.base.outputs.ref }}
        ACCEPTED: ${{ contains(github.event.pull_request.labels.*.name, inputs.accept-tests-label) }}
      run: |
        folder=$(mktemp -d "$RUNNER_TEMP/handrail-report.XXXXXX")
        options=(--out "$folder/report.json" --out "$folder/report.md" --out "$folder/report.html")
        options+=(--format json --format markdown --format html)
        if [ "$INPUT_SARIF" = true ]; then options+=(--format sarif --out "$INPUT_SARIF_FILE"); fi
        if [ -n "$INPUT_CONFIG" ]; then options+=(--config "$INPUT_CONFIG"); fi
        if [ -n "$INPUT_BASELINE" ]; then options+=(--baseline "$INPUT_BASELINE"); fi
        if [ "$INPUT_TESTS" != true ]; then options+=(--no-tests); fi
        if [ -n "$BASE" ]; then options+=(--base "$BASE"); fi
        if [ -n "$BASE" ] && [ "$ACCEPTED" = true ]; then options+=(--accept-tests); fi
        status=0
        "$HANDRAIL_PROGRAM" report "${options[@]}" --format github -- "$INPUT_PATH" || status=$?
        if [ "$status" -gt 1 ]; then exit "$status"; fi
        if [ "$INPUT_SUMMARY" = true ]; then cat "$folder/report.md" >> "$GITHUB_STEP_SUMMARY"; fi
        {
          echo "status=$status"
          echo "folder=$folder"
          echo "report-path=$folder/report.json"
          if [ "$INPUT_SARIF" = true ]; then echo "sarif-path=$INPUT_SARIF_FILE"; fi
        } >> "$GITHUB_OUTPUT"

    - if: inputs.upload-artifact == 'true'
      uses: actions/upload-artifact@v5
      with:
        name: ${{ inputs.artifact-name }}
        path: ${{ steps.report.outputs.folder }}

    - if: inputs.sarif == 'true'
      uses: github/codeql-action/upload-sarif@v4
      with:
        sarif_file: ${{ inputs.sarif-file }}
        category: ${{ inputs.sarif-category }}

    # Last, so that the evidence is uploaded before the job fails.
    - name: Fail on findings
      if: steps.report.outputs.status != '0'
      shell: bash
      run: exit 1
