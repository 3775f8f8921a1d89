apiVersion: 2
name: swarm
description: Turns a vague request into an approved spec, a reviewed plan and a proved pull request.
entry: gate
budget: { maxNodeRuns: 150 }

nodes:
  - { id: gate, type: gate, title: Continuous switch }

  - id: specify
    type: agent
    title: Ask, or write the spec
    role: specifier
    attempts: 3
    inputs:
      request: $input.requirement
      seed: $input.seed
      answers: $nodes.clarify.output.conversation
      your_last_delivery: $nodes.specify.output
      maintainer_note: $nodes.spec_review.output.note
    config:
      writes: []
      schema:
        type: object
        description: Either one question and the facts so far, or the whole spec.
        additionalProperties: false
        properties:
          question: { type: string, pattern: '\S', maxLength: 2000 }
          title: { type: string, pattern: '\S' }
          problem: { type: string, pattern: '\S' }
          solution: { type: string, pattern: '\S' }
          user_stories: { type: array, minItems: 1, items: { type: string, pattern: '\S' } }
          implementation_decisions: { type: array, minItems: 1, items: { type: string, pattern: '\S' } }
          testing: { type: string, pattern: '\S' }
          out_of_scope: { type: array, items: { type: string, pattern: '\S' } }
          target_branch: { type: string, description: Only when it is not the default branch. }
          repository_facts: { type: array, items: { type: string }, description: "What you saw, each with its path." }
        if: { required: [question] }
        then: { propertyNames: { enum: [question, repository_facts] } }
        else:
          required: [title, problem, solution, user_stories, implementation_decisions, testing, out_of_scope]

  - id: clarify
    type: action
    title: Put the question to a maintainer
    uses: ask
    inputs: { question: $nodes.specify.output.question }

  - id: spec_review
    type: human
    title: Is this the right spec?
    inputs:
      problem: $nodes.specify.output.problem
      solution: $nodes.specify.output.solution
      user_stories: $nodes.specify.output.user_stories
      implementation_decisions: $nodes.specify.output.implementation_decisions
      testing: $nodes.specify.output.testing
      out_of_scope: $nodes.specify.output.out_of_scope
      target_branch: $nodes.specify.output.target_branch
      repository_facts: $nodes.specify.output.repository_facts
      proposed_title: $nodes.specify.output.title

  - id: record
    type: action
    title: Record the requirement
    uses: record
    inputs:
      requirement:
        title: $nodes.specify.output.title
        body: $nodes.specify.output.solution
        acceptance: $nodes.specify.output.user_stories

  - id: branch
    type: action
    title: Branch from the spec's target
    uses: branch
    inputs: { target: $nodes.specify.output.target_branch }

  - { id: baseline, type: action, title: Test the base, uses: baseline }

  - id: plan
    type: agent
    title: Plan
    role: planner
    attempts: 3
    inputs:
      spec: $nodes.specify.output
      maintainer_note: $nodes.spec_review.output.note
      your_last_plan: $nodes.plan.summary
    config:
      writes: []
      schema:
        type: object
        required: [files, review]
        properties:
          files: { type: array, minItems: 1, items: { type: string, pattern: '\S' } }
          review:
            type: object
            description: Whether the plan needs a review before any code is written.
            required: [needed]
            properties: { needed: { type: boolean }, reason: { type: string } }
            if: { properties: { needed: { const: true } } }
            then: { required: [reason], properties: { reason: { pattern: '\S' } } }

  - id: plan_gate
    type: action
    title: Does the plan need a review?
    uses: plan-gate
    inputs:
      requested: $nodes.plan.output.review.needed
      reason: $nodes.plan.output.review.reason
      files: $nodes.plan.output.files

  - id: plan_review
    type: agent
    title: Review the plan
    role: plan-reviewer
    attempts: 3
    maxFailures: 3 # the first plan and two reworks
    inputs:
      spec: $nodes.specify.output
      plan: $nodes.plan.summary
      planned_files: $nodes.plan.output.files
      your_last_review: $nodes.plan_review.summary
    config:
      writes: []
      outcomes: [pass, needs_revision]
      schema: &findings
        type: object
        required: [issues]
        properties:
          issues: { type: array, items: { type: string }, description: Each fault in a line. Empty if there is none. }

  - id: keep_plan
    type: action
    title: Remember the plan
    uses: remember
    inputs:
      kind: plan
      files: $nodes.plan.output.files
      solution: $nodes.specify.output.solution
      plan: $nodes.plan.summary
      plan_review: $nodes.plan_review.summary

  - id: implement
    type: agent
    title: Implement
    role: implementer
    attempts: 3
    inputs:
      request: $input.requirement
      spec: $nodes.specify.output
      plan: $nodes.plan.summary
      planned_files: $nodes.plan.output.files
      your_last_attempt: $nodes.implement.summary
      you_declared: $nodes.implement.output.declares
    config:
      schema:
        type: [object, "null"]
        properties:
          declares:
            type: array
            items:
              type: object
              required: [kind, reason]
              properties:
                kind: { enum: [no-failing-test, changed-test] }
                test: { type: string }
                reason: { type: string, pattern: '\S' }

  - id: verify
    type: action
    title: Prove
    uses: prove
    maxFailures: 4 # the first attempt and three reworks
    inputs: { declares: $nodes.implement.output.declares, planned: $nodes.plan.output.files }

  - id: review
    type: agent
    title: Review
    role: reviewer
    attempts: 3
    maxFailures: 4
    inputs:
      request: $input.requirement
      spec: $nodes.specify.output
      plan: $nodes.plan.summary
      implementer_says: $nodes.implement.summary
      declares: $nodes.implement.output.declares
      proof: $nodes.verify.output
      your_last_review: $nodes.review.summary
    config: { writes: [], outcomes: [pass, needs_revision], schema: *findings }

  - id: keep_review
    type: action
    title: Remember the review
    uses: remember
    inputs:
      kind: review
      files: $nodes.plan.output.files
      change: $nodes.implement.summary
      review: $nodes.review.summary

  - id: summary
    type: action
    title: Sum up, and audit the change against the plan
    uses: audit
    inputs: { planned: $nodes.plan.output.files }

  - id: pr
    type: action
    title: Open the pull request
    uses: open-pr
    inputs:
      title: $nodes.specify.output.title
      summary: $nodes.implement.summary
      review: $nodes.review.summary
      course: $nodes.summary.summary
      unplanned: $nodes.summary.output.unplanned

  - { id: pr_review, type: human, title: Your review }
  - { id: merge, type: action, title: Merge, uses: merge }
  - { id: reprove, type: action, title: Prove the merge, uses: prove-merge }
  - { id: complete, type: action, title: Complete, uses: complete }

edges:
  - { from: gate, to: specify }
  - { from: specify, to: clarify }
  - { from: clarify, to: specify, on: answered }
  - { from: clarify, to: spec_review }
  - { from: spec_review, to: specify, on: reject }
  - { from: spec_review, to: record, on: approve }
  - { from: record, to: branch }
  - { from: branch, to: baseline }

  - { from: baseline, to: plan }
  - { from: plan, to: plan_gate }
  - { from: plan_gate, to: keep_plan, on: skip }
  - { from: plan_gate, to: plan_review, on: review }
  - { from: plan_review, to: keep_plan, on: pass }
  - { from: plan_review, to: plan, on: needs_revision }

  - { from: keep_plan, to: implement }
  - { from: implement, to: verify }
  - { from: verify, to: review }
  - { from: verify, to: implement, on: fail }
  - { from: review, to: keep_review, on: pass }
  - { from: review, to: implement, on: needs_revision }
  - { from: keep_review, to: summary }
  - { from: summary, to: pr }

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
