apiVersion: 2
name: auto-dev
description: Turns one requirement into a proved pull request, and merges it once a person approves.
entry: gate
budget: { maxNodeRuns: 80 }

nodes:
  - { id: gate, type: gate, title: Continuous switch }
  - { id: baseline, type: action, title: Test the base, uses: baseline }
  - { id: intake, type: action, title: Take the requirement, uses: intake }

  - id: analyst
    type: agent
    title: Turn a seed into a requirement
    role: analyst
    inputs:
      seed: $input.seed
      rejected_before: $input.rejected
      your_last_proposal: $nodes.analyst.output
      maintainer_note: $nodes.requirement_review.output.note
    config:
      writes: []
      schema:
        type: object
        required: [title, body]
        properties:
          title: { type: string, minLength: 1 }
          body: { type: string }
          acceptance: { type: array, items: { type: string } }
          tags: { type: array, items: { type: string } }
          files: { type: array, items: { type: string } }

  - id: risk
    type: agent
    title: Assess the risk
    role: risk
    inputs: { requirement: $nodes.analyst.output }
    config: { writes: [], outcomes: [low, mid, high] }

  - id: risk_gate
    type: action
    title: Weigh the system's own signals
    uses: risk-gate
    inputs:
      requirement: $nodes.analyst.output
      verdict: $nodes.risk.outcome
      reasoning: $nodes.risk.summary

  - id: requirement_review
    type: human
    title: Should this be built?
    inputs: { requirement: $nodes.analyst.output, risk: $nodes.risk_gate.output }

  - id: record
    type: action
    title: Record the requirement
    uses: record
    inputs: { requirement: $nodes.analyst.output, risk: $nodes.risk_gate.outcome }

  - id: plan
    type: agent
    title: Plan
    role: planner
    inputs: { requirement: $input.requirement, mined_requirement: $nodes.record.output }
    config:
      writes: []
      schema:
        type: [object, "null"]
        properties:
          files: { type: array, items: { type: string } }

  - id: keep_plan
    type: action
    title: Remember the plan
    uses: remember
    inputs: { kind: plan, files: $nodes.plan.output.files, plan: $nodes.plan.summary }
  - { id: branch, type: action, title: Branch, uses: branch }

  - id: implement
    type: agent
    title: Implement
    role: implementer
    inputs:
      requirement: $input.requirement
      mined_requirement: $nodes.record.output
      plan: $nodes.plan.summary
      planned_files: $nodes.plan.output.files
      your_last_attempt: $nodes.implement.summary
      you_declared: $nodes.implement.output.declares

  - id: verify
    type: action
    title: Prove
    uses: prove
    inputs: { declares: $nodes.implement.output.declares, planned: $nodes.plan.output.files }

  - id: review
    type: agent
    title: Review
    role: reviewer
    inputs:
      requirement: $input.requirement
      mined_requirement: $nodes.record.output
      implementer_says: $nodes.implement.summary
      declares: $nodes.implement.output.declares
      proof: $nodes.verify.output
    config: { writes: [], outcomes: [pass, needs_revision] }

  - id: keep_review
    type: action
    title: Remember the review
    uses: remember
    inputs: { kind: review, files: $nodes.plan.output.files, review: $nodes.review.summary }
  - id: pr
    type: action
    title: Open the pull request
    uses: open-pr
    inputs: { summary: $nodes.implement.summary, review: $nodes.review.summary }

  - { id: pr_review, type: human, title: Your review }
  - { id: merge, type: action, title: Merge, uses: merge }
  - { id: reprove, type: action, title: Prove the merge, uses: prove-merge }
  - { id: complete, type: action, title: Complete, uses: complete }

edges:
  - { from: gate, to: baseline }
  - { from: baseline, to: intake }
  - { from: intake, to: record, on: user }
  - { from: intake, to: analyst, on: mined }

  - { from: analyst, to: risk }
  - { from: risk, to: risk_gate, on: low }
  - { from: risk, to: risk_gate, on: mid }
  - { from: risk, to: risk_gate, on: high }
  - { from: risk_gate, to: record, on: low }
  - { from: risk_gate, to: requirement_review, on: mid }
  - { from: risk_gate, to: requirement_review, on: high }
  - { from: requirement_review, to: record, on: approve }
  - { from: requirement_review, to: analyst, on: reject }

  - { from: record, to: plan }
  - { from: plan, to: keep_plan }
  - { from: keep_plan, to: branch }
  - { from: branch, to: implement }
  - { from: implement, to: verify }
  - { from: verify, to: review }
  - { from: verify, to: implement, on: fail }
  - { from: review, to: keep_review, on: pass }
  - { from: review, to: implement, on: needs_revision }

  - { from: keep_review, to: pr }
  - { from: pr, to: pr_review }
  - { from: pr, to: verify, on: changed }
  - { from: pr, to: implement, on: fail }
  - { from: pr_review, to: merge, on: approve }
  - { from: pr_review, to: implement, on: reject }
  - { from: pr_review, to: implement, on: fail }
  - { from: pr_review, to: verify, on: changed }

  - { from: merge, to: complete }
  - { from: merge, to: reprove, on: moved }
  - { from: merge, to: verify, on: changed }
  - { from: merge, to: implement, on: reject }
  - { from: merge, to: implement, on: fail }
  - { from: reprove, to: merge }
  - { from: reprove, to: implement, on: fail }
