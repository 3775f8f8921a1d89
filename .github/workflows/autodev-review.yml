# A review starts workflows from the pull request's own files, so this one has no rights and runs nothing.
# Its ending wakes autodev.yml, which comes from the default branch.
name: autodev review

on:
  pull_request_review:
    types: [submitted, edited, dismissed]
  pull_request:
    types: [closed, edited, ready_for_review, dequeued]

permissions: {}
cache-mode: none

jobs:
  relay:
    name: relay
    if: >-
      startsWith(github.event.pull_request.head.ref, 'autodev/')
      && github.event.pull_request.head.repo.full_name == github.repository
      && (github.event.review || github.event.action != 'edited' || github.event.changes.base)
      && (github.event.review || github.event.sender.type != 'Bot'
        || github.event.sender.login == 'github-merge-queue[bot]')
    runs-on: ubuntu-24.04
    timeout-minutes: 2
    steps:
      - run: "true"
