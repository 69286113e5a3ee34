commands:
  - id: vet
    description: Lint with go vet
    argv: [go, vet, -json, ./...]
    parser: go-vet
    when: &module [{ file: go.mod }]
    paths: ["*.go", go.mod, go.sum]
    roles: [correctness, security]
    onReview: true
    onEdit: true
    timeoutSeconds: 900
  - id: test
    description: Run the tests with go
    argv: [go, test, -json, -count=1, -vet=off, ./...]
    parser: go-test
    when: *module
    paths: ["*.go", go.mod, go.sum, testdata/]
    roles: [correctness, test]
    onReview: true
    timeoutSeconds: 1800
  - id: reproduce
    description: Run the tests of one new file with go
    # Go runs packages and not files, and another test's failure must not pass for the reproduction's.
    argv:
      - sh
      - -c
      - |
        names=$(sed -nE 's/^func +((Test|Example|Fuzz)[^ (]*) *\(.*/\1/p' "$1" | paste -sd '|' -)
        exec go test -json -count=1 -vet=off -run "^($names)\$" "$2"
      - sh
      - "{reproduction}"
      - "{reproductionFolder}"
    parser: go-test
    when: *module
    reproduction: "*_test.go"
    timeoutSeconds: 900
