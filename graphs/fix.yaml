apiVersion: 2
name: fix
description: Repairs a person's pull request with a proved commit, and leaves the merge to them.
entry: implement
budget: { maxNodeRuns: 40 }

nodes:
  - id: implement
    type: agent
    title: Repair the pull request
    role: implementer
    prompt: >-
      The workspace holds a maintainer's own pull request. Do what they ask for, and mend the problems that are listed.
      Keep their design and their style, and change nothing else. Your summary describes only what you added.
    inputs:
      request: $input.requirement
      pull_request: $input.pull_request
      problems: $input.problems
      your_last_attempt: $nodes.implement.summary
      you_declared: $nodes.implement.output.declares

  - id: verify
    type: action
    title: Prove
    uses: prove
    inputs: { declares: $nodes.implement.output.declares }

  - id: review
    type: agent
    title: Review
    role: reviewer
    prompt: >-
      The diff is a maintainer's own pull request together with a repair. Send it back only for a fault in the repair.
      Put what you notice in the maintainer's own work in `openIssues`.
    inputs:
      request: $input.requirement
      problems: $input.problems
      implementer_says: $nodes.implement.summary
      declares: $nodes.implement.output.declares
      proof: $nodes.verify.output
    config: { writes: [], outcomes: [pass, needs_revision] }

  - id: push
    type: action
    title: Add the commit
    uses: push-fix
    inputs: { summary: $nodes.implement.summary }

edges:
  - { from: implement, to: verify }
  - { from: verify, to: review }
  - { from: verify, to: implement, on: fail }
  - { from: review, to: push, on: pass }
  - { from: review, to: implement, on: needs_revision }
  - { from: push, to: verify, on: changed }
  - { from: push, to: implement, on: fail }
