# Written by `handrail pr-review init`. Its only purpose is to start the workflow "Handrail review".
# A pull request can change this file, so it has no permissions and passes nothing on.
name: Handrail review trigger

on:
  pull_request:
    types: [opened, reopened, synchronize, edited, ready_for_review, converted_to_draft]

permissions: {}

jobs:
  trigger:
    runs-on: ubuntu-latest
    timeout-minutes: 5
    steps:
      - run: "true"
