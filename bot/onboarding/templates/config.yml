# yaml-language-server: $schema=<<schema>>

# Both run in the sandbox. `setup` runs first, with the network open.
<<test>>
<<setup>>
<<checks>>

<<lanes>>

# What agents may run and reach, besides `test` and `setup`.
grants:
  command:
    mode: allowlist
    allow:
      <<allow>>
  http:
    mode: deny

max_open_prs: 5

# Workflows to dispatch after a merge, since a merge by the default token starts none.
# after_merge: [deploy.yml]
