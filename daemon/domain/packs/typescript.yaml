commands:
  # Without `--build`, tsc follows no reference, and passes a root that lists no files of its own.
  # `--force`, since its record of the working tree's last build may lie in `node_modules`.
  - &tsc
    id: tsc
    description: Check types with tsc, in each referenced project
    argv: [tsc, --build, --force, --pretty, "false"]
    parser: tsc
    when: [{ file: tsconfig.json, contains: '"references"' }]
    paths: &sources ["*.{ts,tsx,mts,cts,js,jsx,mjs,cjs,vue,svelte}", "tsconfig*.json", package.json]
    roles: [correctness, architecture]
    projectTools: true
    onReview: true
    onEdit: true
    timeoutSeconds: 900
  - <<: *tsc
    description: Check types with tsc
    argv: [tsc, --noEmit, --pretty, "false"]
    when: [{ file: tsconfig.json }]
  - id: eslint
    description: Lint with ESLint
    argv: [eslint, --format, json, --output-file, "{report}", .]
    parser: eslint
    when: [{ file: package.json, contains: '"eslint"' }, { file: eslint.config.js }, { file: eslint.config.mjs }]
    paths: *sources
    roles: [correctness, security, architecture]
    projectTools: true
    onReview: true
    onEdit: true
    timeoutSeconds: 900
  - &test
    id: test
    description: Run the tests with Vitest
    argv: [vitest, run, --reporter=default, --reporter=json, "--outputFile.json={report}"]
    parser: jest
    when: &vitest [{ file: package.json, contains: '"vitest"' }]
    paths: *sources
    roles: [correctness, test]
    projectTools: true
    onReview: true
    timeoutSeconds: 1800
  - <<: *test
    description: Run the tests with Jest
    argv: [jest, --ci, --watchman=false, --json, "--outputFile={report}"]
    when: &jest [{ file: package.json, contains: '"jest"' }]
  - <<: *test
    description: Run the package's test script
    argv: [npm, test]
    parser: null
    when: [{ file: package.json, contains: '"test":' }]
  - &reproduce
    id: reproduce
    description: Run one new Vitest file
    argv: [vitest, run, --reporter=default, --reporter=json, "--outputFile.json={report}", "{reproduction}"]
    parser: jest
    when: *vitest
    reproduction: "*.{test,spec}.{ts,tsx,mts,js,jsx,mjs}"
    projectTools: true
  - <<: *reproduce
    description: Run one new Jest file
    argv: [jest, --ci, --watchman=false, --json, "--outputFile={report}", --runTestsByPath, "{reproduction}"]
    when: *jest
