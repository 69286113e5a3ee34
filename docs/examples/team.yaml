# A team. This is your own config.yaml.
models:
  main: { baseUrl: "http://127.0.0.1:8080/v1", model: large }
  quick: { baseUrl: "http://127.0.0.1:8080/v1", model: small }

shell:
  team:
    scout:
      description: Finds where something is done, quickly.
      model: quick
      tools: [read, search, symbols]
    tester:
      description: Writes the tests for a change.
      prompt: Write tests only. Each has to fail without the change.
      writes: true
    librarian:
      description: Knows our internal APIs.
      a2a: https://librarian.example.com
      headers: { Authorization: "Bearer ${LIBRARIAN_TOKEN}" }
