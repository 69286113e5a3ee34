# Choosing models. This is your own config.yaml.
models:
  main:
    api: anthropic
    model: MODEL
    keyEnv: ANTHROPIC_API_KEY
    fallback: [local]
  local:
    api: openai
    baseUrl: http://127.0.0.1:8080/v1
    contextTokens: 32000

# `/review`, `/fix` and the gate's panel then use another model than the one that wrote the code.
reviewer: local

shell:
  model: main
  budget: { tokens: 2000000 }
