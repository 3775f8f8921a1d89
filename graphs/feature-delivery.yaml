# Try it without a model:
#   autodev run graphs/feature-delivery.yaml --fake graphs/feature-delivery.fake.json
name: feature-delivery
description: Takes a feature request from a survey of the code to a change with tests and a note for users.
concurrency: 2
budget: { maxNodeRuns: 24, reworkPerEdge: 2 }

nodes:
  - id: survey
    title: Survey the code
    scope: What the code does today and what limits a change. It proposes nothing.
    inputs: { request: $input.request }
    writes: []
    outputs: [affected files, constraints, risks]
    prompt: |
      Find the code that the request touches, who calls it and how it is tested.
      Report what you saw, with paths. Say what you could not find out.

  - id: design
    title: Design the behaviour
    needs: [survey]
    scope: What users will see, errors included. Not how the code or its tests are arranged.
    inputs: { request: $input.request }
    writes: []
    outputs: [interface, examples, what is left out]
    prompt: |
      Decide the smallest behaviour that meets the request.
      Give examples exact enough to become tests, and say what happens on bad input.

  - id: build
    title: Build it
    needs: [design]
    scope: The source code of the designed behaviour. Not its tests or its documentation.
    outputs: [changed source files]
    prompt: |
      Write the code, in the manner of the code around it.
      If the design leaves a behaviour open, ask it for rework and do not guess.

  - id: cases
    title: Choose the test cases
    needs: [design]
    scope: Which cases would show the behaviour to be wrong, and the data for them. No code.
    writes: []
    outputs: [cases with inputs and expected results]
    prompt: |
      List the cases, each with its input and expected result. Work from the design, not from any implementation.

  - id: tests
    title: Write the tests
    needs: [build, cases]
    scope: Tests for the chosen cases. Not the code under test.
    outputs: [test files, their results]
    prompt: |
      Turn each case into a test, and run the tests.
      If the code is at fault, ask the build for rework and quote the failure.

  - id: announce
    title: Tell the users
    needs: [design, tests]
    scope: A short note for users on what changed.
    writes: []
    outputs: [release note]
    prompt: |
      Write the release note as your summary: what users can now do, one example, and any limit that they will meet.
