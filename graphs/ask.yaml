apiVersion: 2
name: ask
description: Answers a maintainer's question about a pull request or an issue. It changes nothing.

nodes:
  - id: answer
    type: agent
    title: Answer the question
    role: answerer
    inputs: { request: $input.request }
    config: { writes: [] }
