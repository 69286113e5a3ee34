# Part of your own config.yaml. The agent gets a tool `python_tests`, which runs in the sandbox.
shell:
  tools:
    python_tests:
      description: Runs Python unit tests, and prints those that fail.
      argv: [python3, -B, -m, unittest, "{names}"]
      parameters:
        names:
          description: Modules, classes or methods, as in `test_cart.TotalTest`. With none, all run.
          type: array
          items: {type: string, pattern: "^[A-Za-z0-9_.]+$"}
          default: []
      timeoutSeconds: 300
