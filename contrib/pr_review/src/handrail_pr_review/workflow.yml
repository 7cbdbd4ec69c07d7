# Written by `handrail pr-review init`. Delete it and its trigger to turn the reviewer off.
# No job checks anything out: a pull request is only ever read through the API, as data.
name: Handrail review

on:
  # This event always runs the default branch's copy of this file. No job reads its payload.
  workflow_run:
    workflows: [Handrail review trigger]
    types: [completed]
  schedule:
    - cron: "*/5 * * * *"
  workflow_dispatch:

permissions: {}

concurrency:
  group: handrail-review

env:
  HANDRAIL_SOURCE: __SOURCE__
  HANDRAIL_CHECKS: __CHECKS__
  HANDRAIL_REVIEW: __REVIEW__

jobs:
  # Finds the pull requests whose comment is outdated.
  sweep:
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      checks: read
      pull-requests: read
      statuses: read
    outputs:
      pulls: ${{ steps.sweep.outputs.pulls }}
    steps:
      __INSTALL__
      - id: sweep
        run: |
          pulls=$(handrail pr-review sweep --input "$HANDRAIL_CHECKS")
          echo "pulls=$pulls" >> "$GITHUB_OUTPUT"
        env:
          GITHUB_TOKEN: ${{ github.token }}

  # Withdraws the verdict on an earlier commit before anything slow begins.
  invalidate:
    needs: sweep
    if: needs.sweep.outputs.pulls != '[]'
    strategy:
      fail-fast: false
      matrix:
        pull: ${{ fromJSON(needs.sweep.outputs.pulls) }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pull-requests: write
    steps:
      __INSTALL__
      - run: handrail pr-review publish "$PULL"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}

  # Holds the model's key, and cannot write.
  inspect:
    needs: [invalidate, sweep]
    if: ${{ !cancelled() && (needs.sweep.outputs.pulls || '[]') != '[]' }}
    strategy:
      fail-fast: false
      matrix:
        pull: ${{ fromJSON(needs.sweep.outputs.pulls) }}
    runs-on: ubuntu-latest
    timeout-minutes: 20
    environment: handrail-review
    permissions:
      checks: read
      contents: read
      pull-requests: read
      statuses: read
    steps:
      __INSTALL__
      - run: handrail pr-review inspect "$PULL" --out receipt.json --input "$HANDRAIL_REVIEW"
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}
          __KEY__: ${{ secrets.HANDRAIL_MODEL_KEY }}
      - uses: actions/upload-artifact@v6
        with:
          name: receipt-${{ matrix.pull }}
          path: receipt.json
          overwrite: true
          retention-days: 1

  # Writes the comment, and has no key.
  publish:
    needs: [invalidate, sweep, inspect]
    if: ${{ !cancelled() && needs.inspect.result != 'skipped' }}
    strategy:
      fail-fast: false
      matrix:
        pull: ${{ fromJSON(needs.sweep.outputs.pulls) }}
    runs-on: ubuntu-latest
    timeout-minutes: 10
    permissions:
      pull-requests: write
    steps:
      __INSTALL__
      - uses: actions/download-artifact@v7
        with:
          name: receipt-${{ matrix.pull }}
      - run: handrail pr-review publish "$PULL" --receipt receipt.json
        env:
          GITHUB_TOKEN: ${{ github.token }}
          PULL: ${{ matrix.pull }}
